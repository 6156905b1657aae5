//! Shares its time among functions whose names are hard to keep whole.
use std::hint::black_box;

trait Work {
    fn run(&self);
}

#[inline(always)]
fn spin(count: u64) {
    let mut step = 0;
    while black_box(step) < count {
        step += 1;
    }
}

impl Work for (u8, u16) {
    #[inline(never)]
    fn run(&self) {
        spin(1_000_001);
    }
}

impl Work for [u8; 4] {
    #[inline(never)]
    fn run(&self) {
        spin(1_000_002);
    }
}

fn main() {
    for _ in 0..100 {
        black_box((1u8, 2u16)).run();
        black_box([0u8; 4]).run();
    }
}
