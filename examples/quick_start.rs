//! Records a small threaded program, then reads the profile and prints its summary.

use analyzeme::ProfilingData;
use measureme::Profiler;
use std::error::Error;
use std::path::Path;

fn is_prime(number: u64) -> bool {
    number > 1 && (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}

fn count_primes(profiler: &Profiler, block: u64) -> usize {
    let _timer = profiler.scope("count primes");
    let primes: Vec<u64> = {
        let _timer = profiler.scope("test divisors");
        (block * 50_000..(block + 1) * 50_000).filter(|&number| is_prime(number)).collect()
    };
    let _timer = profiler.scope("format");
    primes.iter().map(u64::to_string).filter(|digits| digits.ends_with('7')).count()
}

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let path = Path::new("target/quick_start.mm_profdata");
    let profiler = &Profiler::new(path)?;
    std::thread::scope(|scope| {
        for block in 0..4 {
            scope.spawn(move || count_primes(profiler, block));
        }
    });
    let stats = profiler.finish()?;
    println!("Recorded {} events in {}\n", stats.events, path.display());

    println!("{:<14} {:>10} {:>10} {:>6}", "Label", "Self time", "Time", "Count");
    for row in ProfilingData::new(path)?.analysis().query_data {
        println!(
            "{:<14} {:>10.2?} {:>10.2?} {:>6}",
            row.label, row.self_time, row.time, row.invocation_count
        );
    }
    Ok(())
}
