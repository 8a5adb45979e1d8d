//! Draws samples from a mixture, recorded as the real data were.

use super::sample::slices;
use super::{Frame, Recorder, Sample};
use crate::component::{Collapse, Searchable};
use crate::data::{Data, Input, Scale};
use crate::em::{Climber, Control, Pass};
use crate::linalg::add_scaled;
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::{Generator, Stream};

/// Calibration errs by about one standard error of a sample of this size.
const CALIBRATION_ROWS: usize = 20_000;
const CALIBRATION_STEPS: usize = 8;
/// A shortfall in log-likelihood, for the real sample size, that is small beside sampling error.
const CLOSE_ENOUGH: f64 = 0.02;

/// A mixture whose draws are rounded and clipped like the model's data, and have their
/// covariates and missing values.
pub struct Population<'a, C: Searchable> {
    model: &'a Model<'a, C>,
    mixture: Mixture<C>,
}

impl<'a, C: Searchable> Population<'a, C> {
    /// The population whose *recorded* scores are best fitted by `fitted`.
    ///
    /// `fitted` describes scores that were already rounded and clipped. Treating its draws again
    /// would give a lower ceiling effect than the data have, and a test would reject too often.
    /// So the parameters are corrected by indirect inference (Gourieroux et al. 1993).
    pub fn behind(
        model: &'a Model<'a, C>,
        fitted: &Mixture<C>,
        stream: Stream,
        monitor: &Monitor,
    ) -> Self {
        let mut best = Self { model, mixture: fitted.clone() };
        if !recorded_scales(model).any(|(_, scale)| scale.is_coarse()) {
            return best;
        }
        let (mut candidate, mut least_shortfall) = (fitted.clone(), f64::INFINITY);
        for _ in 0..CALIBRATION_STEPS {
            let population = Self { model, mixture: candidate };
            match population.correction(fitted, stream, monitor) {
                Ok((shortfall, corrected)) if shortfall < least_shortfall => {
                    (best, candidate, least_shortfall) = (population, corrected, shortfall);
                }
                _ => break,
            }
            if least_shortfall < CLOSE_ENOUGH {
                break;
            }
        }
        best
    }

    /// How far `target` falls short of the best fit to this population, and the population moved
    /// by the difference between the two. Every call uses the same random numbers.
    fn correction(
        &self,
        target: &Mixture<C>,
        stream: Stream,
        monitor: &Monitor,
    ) -> Result<(f64, Mixture<C>), Collapse> {
        let rows = CALIBRATION_ROWS.max(4 * self.size());
        let data = self.draw_rows(rows, &mut stream.generator())?;
        let (model, class_count) = (self.model.for_data(&data), target.class_count());
        let control = Control::accelerated(1e-8, 200);
        let fit = Climber::new(&model, class_count, monitor).climb(target.clone(), control)?;
        let mut pass = Pass::new(&model, class_count, monitor);
        let shortfall =
            (fit.log_likelihood() - pass.expect(target)?) * self.size() as f64 / rows as f64;
        let (mut position, mut other) = (Vec::new(), Vec::new());
        model.pack(&self.mixture, &mut position);
        for (sign, mixture) in [(1.0, target), (-1.0, &fit.mixture)] {
            model.pack(mixture, &mut other);
            add_scaled(&mut position, sign, &other);
        }
        let mut corrected = self.mixture.clone();
        model.unpack(&position, &mut corrected);
        let is_valid =
            model.constrain(&mut corrected, &mut pass.work).and_then(|()| pass.expect(&corrected));
        Ok((shortfall, if is_valid.is_ok() { corrected } else { self.mixture.clone() }))
    }

    fn size(&self) -> usize {
        self.model.data.total_weight().round() as usize
    }

    /// A sample of the real data's size.
    pub fn draw(&self, rng: &mut Generator) -> Result<Data, Collapse> {
        self.draw_rows(self.size(), rng)
    }

    fn draw_rows(&self, rows: usize, rng: &mut Generator) -> Result<Data, Collapse> {
        let (real, scales) = (self.model.data, self.model.data.scales());
        let mut recorders = vec![Recorder::default(); real.indicator_count()];
        recorded_scales(self.model).for_each(|(j, scale)| recorders[j].scale = Some(scale.clone()));
        let fit = (&self.model.component, &self.mixture);
        let Sample { frame, mut indicators, .. } =
            Sample::draw(fit, Frame::like(real, rows), &recorders, rng)?;
        for (at, &row) in frame.sources.iter().enumerate().filter(|_| real.has_missing()) {
            real.missing(row).iter().for_each(|&j| indicators[j][at] = f64::NAN);
        }
        let data = Data::new(&Input {
            columns: [slices(&indicators), slices(&frame.given)].concat(),
            given: frame.given.len(),
            is_raw: real.is_raw(),
            covariates: slices(&frame.covariates),
            units: frame.units.as_deref(),
            rounding: scales.iter().map(|scale| scale.rounding).collect(),
            ..Input::default()
        });
        match recorded_scales(self.model).find(|&(j, _)| data.scales()[j].variance <= 0.0) {
            Some((constant, _)) => Err(Collapse::Singular(constant)),
            None => Ok(data),
        }
    }
}

/// The indicators whose draws are continuous, with how their real scores were recorded.
fn recorded_scales<'a, C: Searchable>(
    model: &'a Model<C>,
) -> impl Iterator<Item = (usize, &'a Scale)> {
    let indicators = model.data.scales()[..model.data.indicator_count()].iter().enumerate();
    indicators.filter(|&(j, _)| model.component.is_continuous(j))
}
