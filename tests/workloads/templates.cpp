// Keeps a compiler busy, and deep in its own recursion.
#include <regex>
#include <tuple>
#include <utility>
#include <variant>

template <int Depth, int Seed> struct Tower {
    static constexpr long height = Tower<Depth - 1, Seed>::height + Depth % (Seed + 2);
};

template <int Seed> struct Tower<0, Seed> { static constexpr long height = Seed; };

template <int... Seeds> long towers(std::integer_sequence<int, Seeds...>) {
    std::variant<Tower<1, Seeds>...> any;
    std::tuple<Tower<2, Seeds>...> all;
    return (Tower<800, Seeds>::height + ...) + std::get<0>(all).height +
           std::visit([](auto tower) { return tower.height; }, any);
}

long total(const std::string &text) {
    return towers(std::make_integer_sequence<int, 60>()) +
           std::regex_search(text, std::regex("a+b"));
}
