// Shares its time among functions whose names are hard to keep whole.
#include <ctime>

static volatile unsigned long total;

#define APART __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))
#define WORK(seed)                                                                                 \
    for (int step = 0; step < 300000; step++)                                                      \
    total = total + step + (seed)

namespace {
APART void hidden() {
    WORK(1);
}

struct Private {
    INLINED void method() const {
        WORK(2);
    }
};
} // namespace

namespace shop {
template <typename Signature> struct Box {
    APART void run() {
        WORK(3);
    }
    APART Box *operator->() {
        WORK(4);
        return this;
    }
    APART void operator()(int, const char *) const {
        WORK(5);
    }
    INLINED void peek() {
        WORK(6);
    }
};

__attribute__((abi_tag("v2"))) APART void label(int, double) {
    auto apart = [](int seed) APART { WORK(seed); };
    auto inlined = []() __attribute__((always_inline)) {
        WORK(8);
    };
    apart(7);
    inlined();
}
} // namespace shop

int main() {
    shop::Box<void(int)> box;
    while (std::clock() < CLOCKS_PER_SEC / 4) {
        hidden();
        Private().method();
        box->run();
        box(0, "");
        box.peek();
        shop::label(0, 0);
    }
}
