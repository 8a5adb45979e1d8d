//! The parametric bootstrap of the likelihood ratio for K against K + 1 classes (McLachlan 1987).

use super::{Population, replicate_until};
use crate::component::{Collapse, Searchable};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::Stream;
use crate::search::likelihood_ratio;

/// The chance that stopping early reverses the decision of an endless bootstrap.
const STOPPING_RISK: f64 = 0.001;

#[derive(Clone, Copy)]
pub struct Test {
    pub observed: f64,
    /// The replicates before these, which are run elsewhere.
    pub skipped: usize,
    pub replicates: usize,
    /// The significance level whose decision, once settled, ends the test.
    pub stop_at_level: Option<f64>,
}

/// A statistic; `None` if the larger model had no admissible fit; or why the smaller had none.
pub type Replicate = Result<Option<f64>, Collapse>;

impl Test {
    pub fn run<C: Searchable>(
        self,
        model: &Model<C>,
        null: &Mixture<C>,
        stream: Stream,
        monitor: &Monitor,
    ) -> Vec<Replicate> {
        let class_count = null.class_count();
        let stream = stream.named(&model.component.name()).index(class_count);
        let population = Population::behind(model, null, stream.named("calibration"), monitor);
        let added = model.parameter_count(class_count + 1) - model.parameter_count(class_count);
        let run = |index, monitor: &Monitor| {
            let stream = stream.index(index);
            let data = population.draw(&mut stream.generator())?;
            let is_settled = |stage, found| self.is_settled(added, class_count, stage, found);
            likelihood_ratio((&model.for_data(&data), null), stream, monitor, is_settled)
        };
        let mut tally = Tally::default();
        replicate_until(self.skipped..self.skipped + self.replicates, monitor, run, |row| {
            let (Some(level), Ok(statistic)) = (self.stop_at_level, row) else { return false };
            tally.add(statistic.unwrap_or(0.0) >= self.observed, level);
            tally.is_decided(level, self.replicates)
        })
    }

    /// A replicate counts only by which side of the observed statistic it falls on, so its search
    /// can stop when it is above, or further below than a deeper search would carry it.
    fn is_settled(
        &self,
        added: usize,
        class_count: usize,
        stage: usize,
        found: Option<f64>,
    ) -> bool {
        // About the 99th percentile of what the later stages add.
        let reach = (3.0 + 7.0 * (added as f64).sqrt()) * 0.8f64.powi(stage.min(3) as i32);
        // Until the smaller model has been explored, a high statistic may be its local maximum.
        let is_null_sure = class_count == 1 || stage > 0;
        match found {
            Some(statistic) if statistic >= self.observed => is_null_sure,
            Some(statistic) => statistic + reach < self.observed,
            None => 4.0 * added as f64 + 2.0 * reach < self.observed,
        }
    }
}

/// Replicates whose smaller model failed are left out. NaN if all did.
pub fn p_value(observed: f64, replicates: &[Replicate]) -> f64 {
    let statistics = || replicates.iter().flatten().map(|found| found.unwrap_or(0.0));
    let exceeding = statistics().filter(|&statistic| statistic >= observed).count();
    match statistics().count() {
        0 => f64::NAN,
        used => (1 + exceeding) as f64 / (1 + used) as f64,
    }
}

#[derive(Default)]
struct Tally {
    done: f64,
    exceeding: f64,
    /// The log of the binomial probability of this tally, were the p-value exactly the level.
    log_probability: f64,
}

impl Tally {
    fn add(&mut self, exceeds: bool, level: f64) {
        self.done += 1.0;
        self.exceeding += f64::from(exceeds);
        let factor = match exceeds {
            true => level / self.exceeding,
            false => (1.0 - level) / (self.done - self.exceeding),
        };
        self.log_probability += (self.done * factor).ln();
    }

    /// Rejection is out of reach, or the level has left Robbins' (1970) confidence sequence.
    fn is_decided(&self, level: f64, planned: usize) -> bool {
        self.exceeding + 1.0 > level * (planned + 1) as f64
            || (self.done + 1.0) * self.log_probability.exp() <= STOPPING_RISK
    }
}
