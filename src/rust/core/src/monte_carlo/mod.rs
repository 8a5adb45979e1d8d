//! Summaries of a study's replications, with their Monte Carlo standard errors. NaN stands for a
//! value that is missing or cannot be computed.

pub mod efficiency;
pub mod metamodel;
pub mod recovery;

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub value: f64,
    pub error: f64,
}

/// The moments of the values that are not missing.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub count: usize,
    pub mean: f64,
    /// The sum of squares about the mean.
    squares: f64,
}

impl Moments {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().filter(|value| !value.is_nan()).collect();
        let count = values.len();
        let rough = values.iter().sum::<f64>() / count as f64;
        // The correction leaves a fixed parameter with no spread at all.
        let mean = rough + values.iter().map(|value| value - rough).sum::<f64>() / count as f64;
        Self { count, mean, squares: values.iter().map(|value| (value - mean).powi(2)).sum() }
    }

    pub fn mean_with_error(self) -> Estimate {
        Estimate { value: self.mean, error: self.sd() / (self.count as f64).sqrt() }
    }

    pub fn sd(self) -> f64 {
        (self.squares / self.df()).sqrt()
    }

    /// The error is that for normal values.
    pub fn sd_with_error(self) -> Estimate {
        Estimate { value: self.sd(), error: self.sd() / (2.0 * self.df()).sqrt() }
    }

    fn df(self) -> f64 {
        self.count.saturating_sub(1) as f64
    }
}

/// The share of outcomes that are true, with its binomial error if there are at least two.
pub fn rate(outcomes: impl IntoIterator<Item = bool>) -> Estimate {
    let tally = |(hits, count), outcome| (hits + f64::from(outcome), count + 1.0);
    let (hits, count): (f64, f64) = outcomes.into_iter().fold((0.0, 0.0), tally);
    let value = hits / count;
    let error = if count > 1.0 { (value * (1.0 - value) / count).sqrt() } else { f64::NAN };
    Estimate { value, error }
}

/// Unlike [`Moments`], this is NaN if any value is.
fn average(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
