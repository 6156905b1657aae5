// scenes.cjs SCENE SECONDS: JavaScript whose stacks are known. Prints its pid once it has started.
const vm = require("node:vm");
const { Worker, isMainThread } = require("node:worker_threads");

function cpuSeconds() {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

// Each load has functions of its own, with its number in their names, some of whose closures are new
// at each call. They leave garbage that grows old. `heavy` causes three quarters of the searches,
// which take the same time in every tier.
const LOADED = `const kept = [];
function work_N(turns) {
  let value = 0;
  for (let turn = 0; turn < turns; turn++) value = (Math.imul(value, 31) + turn) | 0;
  kept.push(new Array(turns).fill(value));
  return zeroes.indexOf(1);
}
function heavy_N() {
  return [1, 2, 3].map(function again_N() { return work_N(1000); });
}
function light_N() {
  return [1].map(function once_N() { return work_N(1000); });
}
return [heavy_N, light_N];`;

function reload(isOver) {
  const zeroes = new Int16Array(60000).fill(0);
  for (let load = 0; !isOver(); load++) {
    const text = LOADED.replaceAll("_N", `_${load}`);
    const filename = `/load/${load}.js`;
    const [heavy, light] = vm.compileFunction(text, ["zeroes"], { filename })(zeroes);
    for (let turn = 0; turn < 150; turn++) {
      heavy();
      light();
    }
  }
}

// V8 gives up on the code of `first` while that waits in a call, in a function that it inlined.
const settings = { factor: 1 };
const callees = [Number, String, Boolean, Math.abs, Math.sign];

function linger(isOver) {
  settings.factor = "another kind";
  while (!isOver()) for (let turn = 0; turn < 100000; turn++);
}

function second(callee, argument) {
  return callee(argument) + settings.factor;
}

function other(value) {
  return callees[value % 5](value);
}

function first(callee, argument) {
  const result = second(callee, argument);
  return other(result ? 1 : 2);
}

function abandon(isOver) {
  const warm = cpuSeconds() + 0.15;
  for (let turn = 0; turn % 1000 || cpuSeconds() < warm; turn++) first(callees[turn % 5], turn);
  first(linger, isOver);
}

// Needs --allow-natives-syntax. Each frame of the recursion is taken apart as it is returned to.
function deoptimise(isOver) {
  const optimiseAndRun = new Function(
    "f",
    "%PrepareFunctionForOptimization(f); f(f, 2); %OptimizeFunctionOnNextCall(f); f(f, 1000);",
  );
  const body = "return depth ? self(self, depth - 1) + 1 : (%DeoptimizeFunction(self), 0);";
  while (!isOver()) optimiseAndRun(new Function("self", "depth", `${body} // ${Math.random()}`));
}

function match(isOver) {
  const text = "ab".repeat(200);
  while (!isOver()) for (let turn = 0; turn < 10; turn++) /(a|b)*c$/.test(text);
}

function inWorker(isOver) {
  while (!isOver()) for (let turn = 0; turn < 100000; turn++);
}

function threads(isOver) {
  if (isMainThread) new Worker(__filename, { argv: process.argv.slice(2) });
  else inWorker(isOver);
}

const [scene, seconds] = process.argv.slice(2);
if (isMainThread) console.log(process.pid);
({ reload, abandon, deoptimise, match, threads })[scene](() => cpuSeconds() > Number(seconds));
