//! Prints the milliseconds that serialising the catalog on standard input takes. `suites/bench/master` runs it.

use std::hint::black_box;
use std::time::Instant;

use kukla_model::catalog::Catalog;

const ROUNDS: u32 = 200;

fn main() -> anyhow::Result<()> {
    let catalog: Catalog = serde_json::from_str(&std::io::read_to_string(std::io::stdin())?)?;
    let start = Instant::now();
    for _ in 0..ROUNDS {
        black_box(catalog.to_json()?);
    }
    println!("{}", (start.elapsed() / ROUNDS).as_secs_f64() * 1000.0);
    Ok(())
}
