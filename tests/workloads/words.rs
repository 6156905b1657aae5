// words SECONDS: counts and sorts made-up words on two threads.
use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

fn count_words(seed: &mut u64) -> usize {
    let mut counts: HashMap<String, u32> = HashMap::new();
    for _ in 0..20_000 {
        *seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        *counts.entry(format!("word{:x}", *seed >> 52)).or_default() += 1;
    }
    counts.into_iter().collect::<BTreeMap<_, _>>().len()
}

fn main() {
    let seconds = std::env::args().nth(1).and_then(|text| text.parse().ok());
    let end = Instant::now() + Duration::from_secs_f64(seconds.unwrap_or(1.0));
    let work = move || {
        let mut seed = 1;
        while Instant::now() < end {
            assert!(count_words(&mut seed) > 0);
        }
    };
    let other = std::thread::spawn(work);
    work();
    other.join().unwrap();
}
