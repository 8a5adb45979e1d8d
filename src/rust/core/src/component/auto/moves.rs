//! What the search and the simulations need of classes on a latent scale, and their guard.

use super::shape::Kind;
use super::{Auto, Class};
use crate::component::Component;
use crate::component::gaussian::{Normal, Strictness, guard};
use crate::component::{Collapse, Searchable};
use crate::data::Data;
use crate::linalg::{Symmetric, add_scaled, squared_distance};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::{Generator, draw_weighted};
use rand::RngExt;
use rand_distr::StandardNormal;

/// A class is flat if the other variables leave less of a variable's variance unexplained than this
/// share of what they leave in the class where they leave most.
const FLAT: f64 = 0.03;

impl Auto {
    /// A normal class of the recorded values, on the unwarped latent scale.
    pub fn unwarped(&self, recorded: &Normal) -> Class {
        let mean = self.variables.iter().map(|own| own.recording.latent(recorded.mean[own.column]));
        let mut covariance = Symmetric::zeros(self.layout.dim, self.layout.is_diagonal);
        for &(i, j) in &self.entries {
            let [a, b] = [i, j].map(|at| &self.variables[at]);
            let units = a.recording.unit * b.recording.unit;
            covariance.set(i, j, recorded.covariance.at(a.column, b.column) / units);
        }
        self.plain_class(Normal::new(mean.collect(), covariance))
    }

    /// Gives a start some spread on variables that are tied in its rows.
    pub(super) fn widen(&self, class: &mut Class) {
        for (j, variable) in self.variables.iter().enumerate() {
            let step = variable.recording.step / variable.recording.unit;
            let covariance = &mut class.normal.covariance;
            let least = 1e-3 * self.gaussian.overall.covariance.at(j, j) + step * step / 12.0;
            covariance.set(j, j, covariance.at(j, j) + least.max(1e-6 / variable.reach));
        }
    }

    /// Rates of small counts in one text are often equal or in simple ratios, so rows lie on lines
    /// that no one variable shows. A class along one can be large, and would grow ever flatter.
    pub(super) fn check_flatness(
        &self,
        classes: &[Class],
        precisions: &[Symmetric],
    ) -> Result<(), Collapse> {
        if self.layout.is_diagonal || self.strictness != Strictness::Full {
            return Ok(());
        }
        let is_flat = |&j: &usize| {
            let inflations = classes
                .iter()
                .zip(precisions)
                .map(|(class, precision)| precision.at(j, j) * class.normal.covariance.at(j, j));
            let (least, most) = inflations
                .fold((f64::MAX, 0.0), |(least, most), own| (own.min(least), own.max(most)));
            self.rows.columns[j].has_exact && least < FLAT * most
        };
        (0..self.layout.dim).find(is_flat).map_or(Ok(()), |_| Err(Collapse::Spurious))
    }

    /// Intervals bound the likelihood, so only exact values need the guard of a density.
    pub(super) fn guard(&self, classes: &[Class], sizes: &[f64]) -> Result<(), Collapse> {
        if self.rounded(&classes[0]).is_none() && sizes.iter().any(|&size| size < self.stray_size) {
            return Err(Collapse::Strays);
        }
        let shape = &classes[0].shape;
        for (j, warp) in
            self.warps(shape).iter().enumerate().filter(|&(j, _)| self.rows.columns[j].has_exact)
        {
            let (variable, recording) = (&self.variables[j], &self.variables[j].recording);
            let recorded = |class: &Class| {
                let place = warp.invert(class.normal.mean[j]);
                let sd = class.normal.covariance.at(j, j).sqrt() / place.slope(&warp.segments);
                (
                    recording.center + recording.unit * variable.knots.point(place),
                    recording.unit * sd,
                )
            };
            let margins: Vec<(f64, f64)> = classes.iter().map(recorded).collect();
            let scale = &self.scales[variable.column];
            let is_inside = |&&(mean, _): &&(f64, f64)| {
                recording.end_of(recording.record(recording.latent(mean))).is_none()
            };
            let spikes = scale.spikes.iter().filter(|spike| recording.end_of(spike.0).is_none());
            if margins
                .iter()
                .filter(is_inside)
                .any(|margin| margin.1.powi(2) < scale.rounding_variance())
                || guard::sits_on_spike(&margins, sizes, spikes, recording.unit)
            {
                return Err(Collapse::BelowResolution(variable.column));
            }
        }
        if self
            .factors
            .map_or(self.gaussian.structure.has_own_spread(), |_| shape.scale_count() > 0)
        {
            let normals: Vec<Normal> = classes.iter().map(|class| class.normal.clone()).collect();
            self.gaussian
                .guard
                .check_small_classes(&normals, sizes)
                .map_err(|_| Collapse::Spurious)?;
        }
        Ok(())
    }
}

impl Searchable for Auto {
    const CHOOSES_SHAPE: bool = true;

    fn name(&self) -> String {
        self.code.clone()
    }

    fn is_nested_in(&self, other: &Self) -> bool {
        let structure = self.gaussian.structure;
        match (self.factors, other.factors) {
            (Some(own), Some(other)) => own.count <= other.count,
            (None, Some(_)) => structure.is_diagonal() && structure.is_shared(),
            _ => self.gaussian.is_nested_in(&other.gaussian),
        }
    }

    fn profile(&self, class: &Class) -> Vec<f64> {
        [self.gaussian.profile(&class.normal), self.probabilities(class)].concat()
    }

    fn divergence(&self, [a, b]: [&Class; 2]) -> f64 {
        self.gaussian.divergence([&a.normal, &b.normal])
            + 4.0 * squared_distance(&self.probabilities(a), &self.probabilities(b))
    }

    fn one_class_starts(&self, _: &Data) -> Vec<Class> {
        let mut class = self.blank_class();
        self.widen(&mut class);
        vec![class]
    }

    fn class_at(&self, row: &[f64], like: Option<&Class>, spread: f64) -> Class {
        let shape = like.map(|like| like.shape.clone()).unwrap_or_default();
        let score = |(own, warp): (&super::Variable, crate::latent::Warp)| {
            let score = warp.apply(&own.knots, own.recording.latent(row[own.column]));
            score.clamp(-2.0 * own.reach, 2.0 * own.reach)
        };
        let scores: Vec<f64> = self.variables.iter().zip(self.warps(&shape)).map(score).collect();
        let normal = self.gaussian.class_at(&scores, like.map(|like| &like.normal), spread);
        let mut class = Class { shape, ..self.plain_class(normal) };
        self.widen(&mut class);
        let levels =
            self.categories.iter().filter_map(|category| category.level(row[category.column]));
        levels.for_each(|level| class.logits[level] = 1.0);
        class
    }

    fn split(&self, class: &Class, rng: &mut Generator) -> [Class; 2] {
        let shift: Vec<f64> = class.logits.iter().map(|_| rng.sample(StandardNormal)).collect();
        let mut halves = class.normal.split(rng).map(|normal| Class {
            normal,
            factors: Vec::new(),
            ..class.clone()
        });
        add_scaled(&mut halves[0].logits, 0.5, &shift);
        add_scaled(&mut halves[1].logits, -0.5, &shift);
        halves
    }

    fn merge(&self, [first, second]: [&Class; 2], share: f64) -> Class {
        let pairs = self.probabilities(first).into_iter().zip(self.probabilities(second));
        Class {
            normal: first.normal.merge(&second.normal, share),
            factors: Vec::new(),
            logits: pairs.map(|(own, other)| (share * own + (1.0 - share) * other).ln()).collect(),
            shape: first.shape.clone(),
        }
    }

    fn reshaped(
        model: &Model<Self>,
        fitted: &Mixture<Self>,
        is_thorough: bool,
        monitor: &Monitor,
    ) -> Vec<Mixture<Self>> {
        Self::nominate(model, fitted, is_thorough, monitor).unwrap_or_default()
    }

    /// One that puts all it can down to the classes' spreads, and one that puts it down to skew.
    fn distant_shapes(&self, fitted: &Mixture<Self>) -> Vec<Mixture<Self>> {
        let own = &fitted.classes[0].shape;
        let (mut spread, mut skewed) = (own.clone(), own.clone());
        spread.0.retain(|term| term.kind < Kind::TailOdds);
        skewed.0.retain(|term| {
            term.kind < Kind::TailOdds && !matches!(term.kind, Kind::Bend | Kind::Power)
        });
        for (j, variable) in self.variables.iter().enumerate() {
            if Kind::Skew.suits(&variable.recording) {
                skewed.set(Kind::Skew, j, own.get(Kind::Skew, j).unwrap_or(0.0));
                spread.set(Kind::Spread, j, 0.0);
            }
        }
        spread.set(Kind::FactorVolume, 0, 0.0);
        let has_scales = self.factors.is_some() && fitted.class_count() > 1;
        let shapes = has_scales.then_some(spread).into_iter().chain([skewed]);
        let is_wanted =
            |shape: &super::Shape| shape != own && self.rounded(&fitted.classes[0]).is_none();
        shapes.filter(is_wanted).map(|shape| self.with_shape(fitted, &shape)).collect()
    }

    fn has_same_terms(&self, pair: [&Class; 2]) -> bool {
        let [own, other] = pair.map(|class| {
            class
                .shape
                .0
                .iter()
                .filter(|term| !term.kind.is_scale())
                .map(|term| (term.kind, term.index))
        });
        own.eq(other)
    }

    fn adopt_shape(&self, class: &mut Class, like: &Class) {
        self.recast(class, &like.shape);
    }

    fn is_continuous(&self, _: usize) -> bool {
        false
    }

    fn sampler(
        &self,
        class: &Class,
    ) -> Result<impl Fn(&mut Generator, &mut [f64]) + Send + Sync, Collapse> {
        let color = class
            .normal
            .covariance
            .colorer()
            .map_err(|j| Collapse::Singular(self.variables[j].column))?;
        let (warps, probabilities) = (self.warps(&class.shape), self.probabilities(class));
        let (shares, ratios): (Vec<f64>, Vec<f64>) = class.shape.layers().into_iter().unzip();
        let has_excess = class
            .shape
            .0
            .iter()
            .any(|term| matches!(term.kind, Kind::FloorExcess | Kind::CeilingExcess));
        Ok(move |rng: &mut Generator, row: &mut [f64]| {
            let mut scores: Vec<f64> = warps.iter().map(|_| rng.sample(StandardNormal)).collect();
            color(&mut scores);
            let scale = ratios[draw_weighted(&shares, rng)].sqrt();
            for (j, (own, warp)) in self.variables.iter().zip(&warps).enumerate() {
                let place = warp.invert(class.normal.mean[j] + scale * scores[j]);
                row[own.column] = own.recording.record(own.knots.point(place));
                if has_excess {
                    let [floor, ceiling] = class.shape.excess(j);
                    let end = own.recording.ends.get(draw_weighted(&[floor, ceiling, 1.0], rng));
                    end.into_iter().flatten().for_each(|end| row[own.column] = end.value);
                }
            }
            for category in &self.categories {
                row[category.column] =
                    category.codes[draw_weighted(&probabilities[category.levels()], rng)];
            }
        })
    }
}
