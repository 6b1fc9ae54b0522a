//! Prints each kernel's peak, its deviation and one draw in the plane, with a custom one last.

use kde_kernels::{Kernel, Profile, axioms};
use rand::SeedableRng;
use rand_pcg::Pcg64;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tricube = Profile::compact("tricube", |r| (1.0 - r.powi(3)).powi(3));
    let mut rng = Pcg64::seed_from_u64(1);
    let mut draw = [0.0; 2];

    println!("kernel          peak  deviation  one draw");
    for kernel in Kernel::BUILT_IN.into_iter().chain([tricube.into()]) {
        let unit = kernel.in_dimension(2)?;
        axioms::check(|point| unit.value(point), 2, 1.0)?;
        unit.sample_into(&mut rng, &mut draw);
        let (peak, deviation) = (unit.log_peak().exp(), unit.deviation());
        println!("{kernel:12}  {peak:.4}  {deviation:9.4}  {draw:.3?}");
    }
    Ok(())
}
