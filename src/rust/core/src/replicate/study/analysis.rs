//! From the candidates that were fitted to one sample to the row that a study keeps.

use crate::component::Collapse;
use crate::data::{Cases, Input};
use crate::em::Pass;
use crate::inference::criteria::{self, ADJUSTED_BIC, ENTROPY};
use crate::inference::steps::{Obstacle, Plan, Related, relate};
use crate::inference::{Covariance, Errors};
use crate::linalg::add_scaled;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::Stream;
use crate::replicate::lrt::{Test, p_value};
use crate::search::{self, cheapest_assignment, renumber};
use crate::spec::{Candidate, Estimated, Family};

#[derive(Clone, Copy)]
pub struct Bootstrap {
    pub replicates: usize,
    pub level: f64,
    /// Whether the larger fit is made again in the shape of the smaller.
    pub keeps_shape: bool,
}

/// What is asked of each sample's fits.
pub struct Analysis {
    /// The estimates are from a candidate with this many classes, if there is one.
    pub true_class_count: Option<usize>,
    pub wants_estimates: bool,
    pub errors: Option<Errors>,
    pub bootstrap: Option<Bootstrap>,
}

pub struct Row {
    /// The class count that each of [`criteria::NAMES`] chose, and then the bootstrap test.
    pub choices: Vec<Option<usize>>,
    /// The place of the candidate that the rest is about.
    pub target: usize,
    pub entropy: f64,
    pub is_proper: bool,
    /// As [`Model::report`] has them with the classes numbered like the true ones, and NaN where they are not known.
    pub estimates: Vec<f64>,
    pub variances: Vec<f64>,
    pub later_step: Option<Result<Related, Obstacle>>,
}

impl Analysis {
    /// `true_classes` has one for each input row, unless it is empty.
    pub fn row<F: Family>(
        &self,
        fitted @ Estimated { models, candidates, .. }: &Estimated<F>,
        (input, true_classes): (&Input, &[usize]),
        later_step: Option<&Plan>,
        stream: Stream,
        monitor: &Monitor,
    ) -> Row {
        let size = models[0].data.sample_size();
        let table: Vec<_> = candidates.iter().map(|own| own.measures().criteria(size)).collect();
        let best = |by: usize, count: Option<usize>| {
            let value = |(own, criteria): (&Candidate<F>, &[f64; 9])| {
                let sign = if by == ENTROPY { -1.0 } else { 1.0 };
                let is_among = count.is_none_or(|count| count == own.class_count);
                (if is_among { sign * criteria[by] } else { f64::NAN }, own.competes)
            };
            criteria::lowest(candidates.iter().zip(&table).map(value))
        };
        let first_true =
            candidates.iter().position(|own| Some(own.class_count) == self.true_class_count);
        let target =
            best(ADJUSTED_BIC, first_true.and(self.true_class_count)).or(first_true).unwrap_or(0);
        let mut choices = vec![None; criteria::NAMES.len() + 1];
        if candidates.iter().any(|own| own.class_count != candidates[0].class_count) {
            (0..criteria::NAMES.len())
                .for_each(|by| choices[by] = best(by, None).map(|at| candidates[at].class_count));
            let tested = self.bootstrap.zip(best(ADJUSTED_BIC, None));
            choices[criteria::NAMES.len()] =
                tested.map(|(test, at)| test.choose(fitted, candidates[at].model, stream, monitor));
        }
        let mut row = Row {
            choices,
            target,
            entropy: table[target][ENTROPY],
            is_proper: false,
            estimates: Vec::new(),
            variances: Vec::new(),
            later_step: None,
        };
        let (model, Some(fit)) = (&models[candidates[target].model], candidates[target].fit())
        else {
            return row;
        };
        row.is_proper = model.component.boundary(&fit.mixture.classes).is_empty();
        if !self.wants_estimates {
            return row;
        }
        let mut mixture = fit.mixture.clone();
        if first_true.is_some() && !true_classes.is_empty() {
            // A fit at which no pass succeeds has no order to find.
            let _ = align_with_truth(model, &mut mixture, (input, true_classes), monitor);
        }
        row.estimates = model.report_fit(&mixture);
        let covariance = |errors| {
            Covariance::new((model, &mixture), &Cases::new(model.data, input), errors, monitor).ok()
        };
        let variances = self.errors.and_then(covariance).map(|covariance| covariance.variances());
        row.variances = variances.unwrap_or_else(|| vec![f64::NAN; row.estimates.len()]);
        let later_step = later_step.filter(|_| mixture.class_count() > 1);
        row.later_step = later_step.map(|plan| relate((model, &mixture), input, plan, monitor));
        row
    }
}

impl Bootstrap {
    /// Classes are added to one model for as long as the test rejects.
    fn choose<F: Family>(
        self,
        fitted: &Estimated<F>,
        model: usize,
        stream: Stream,
        monitor: &Monitor,
    ) -> usize {
        let own: Vec<_> = fitted.candidates.iter().filter(|own| own.model == model).collect();
        let model = &fitted.models[model];
        let rejects = |pair: &[&Candidate<F>]| {
            let null = pair[0].fit().filter(|_| pair[1].class_count == pair[0].class_count + 1)?;
            let larger = match self.keeps_shape {
                true => search::extend((model, &null.mixture), stream, monitor)
                    .ok()?
                    .fit
                    .ok()?
                    .log_likelihood(),
                false => pair[1].fit()?.log_likelihood(),
            };
            let observed = (2.0 * (larger - null.log_likelihood())).max(0.0);
            let test = Test {
                observed,
                skipped: 0,
                replicates: self.replicates,
                stop_at_level: Some(self.level),
            };
            Some(p_value(observed, &test.run(model, &null.mixture, stream, monitor)) <= self.level)
        };
        own[own.windows(2).take_while(|pair| rejects(pair) == Some(true)).count()].class_count
    }
}

/// Renumbers the classes so that the cases' posteriors agree most with their `true_classes`.
/// Unlike a comparison of parameters, this holds when the population is of another family.
fn align_with_truth<F: Family>(
    model: &Model<F>,
    mixture: &mut Mixture<F>,
    (input, true_classes): (&Input, &[usize]),
    monitor: &Monitor,
) -> Result<(), Collapse> {
    let (count, width) = (mixture.class_count(), mixture.proportions.len());
    if count == 1 || model.has_numbered_classes() {
        return Ok(());
    }
    let posteriors = Pass::new(model, count, monitor).posteriors(mixture)?;
    let mut costs = vec![0.0; count * count];
    for case in Cases::new(model.data, input).all {
        let of_class = &mut costs[true_classes[case.input] * count..][..count];
        add_scaled(of_class, -1.0, &posteriors[case.stored * width..]);
    }
    if let Some(order) = cheapest_assignment(&costs, count) {
        renumber(&model.component, mixture, &order, None);
    }
    Ok(())
}
