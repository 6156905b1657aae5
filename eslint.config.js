import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["build*/", "dist/"] },
  js.configs.recommended,
  {
    files: ["src/**/*.js"],
    languageOptions: { globals: globals.browser },
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 100],
      "no-var": "error",
      "prefer-const": "error",
      // The build joins modules by dropping their imports, so names must not change on the way.
      "no-restricted-syntax": [
        "error",
        "ExportDefaultDeclaration",
        "ImportNamespaceSpecifier",
        { selector: "Identifier[name=/^(innerHTML|outerHTML)$/]", message: "Names stay text." },
      ],
    },
  },
  { ignores: ["src/**"], languageOptions: { globals: globals.node } },
];
