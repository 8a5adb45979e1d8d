//! Normal classes, under any of the covariance structures.

mod covariance;
mod density;
mod guard;
mod normal;
mod prior;
mod structure;

pub use guard::Strictness;
pub use normal::Normal;
pub use prior::Prior;
pub use structure::{Freedom, Structure, UnknownStructure};

use super::{Collapse, Component, Needs};
use crate::data::{Block, Data};
use crate::linalg::{Symmetric, add_scaled};
use crate::model::Mixture;
use crate::random::Generator;
use crate::simd::Tile;
use crate::simd::terms::Terms;
use covariance::CovarianceFitter;
use density::Densities;
use guard::Guard;
use normal::pooled_covariance;
use prior::PseudoData;
use pulp::Simd;
use rand::RngExt;
use rand_distr::StandardNormal;

/// A Gaussian model, apart from any data.
#[derive(Clone)]
pub struct Specification {
    pub structure: Structure,
    pub strictness: Strictness,
    /// At most one for each class count.
    pub priors: Vec<Prior>,
}

impl From<Structure> for Specification {
    fn from(structure: Structure) -> Self {
        Self { structure, strictness: Strictness::Full, priors: Vec::new() }
    }
}

pub struct Gaussian {
    specification: Specification,
    structure: Structure,
    /// The variables, then the products whose covariances the structure has.
    terms: Terms,
    linear_terms: Terms,
    center: Vec<f64>,
    /// The sum of each term over the centred data, then the sample size.
    totals: Vec<f64>,
    mean_squares: Vec<f64>,
    /// All the rows as one class.
    overall: Normal,
    guard: Guard,
}

pub struct Workspace {
    densities: Densities,
    fitter: CovarianceFitter,
    pseudo_data: Option<PseudoData>,
    sizes: Vec<f64>,
    vector: Vec<f64>,
    matrices: [Symmetric; 3],
}

impl Gaussian {
    pub fn new(specification: Specification, data: &Data) -> Self {
        let structure = specification.structure;
        let dim = data.variable_count();
        let mut overall =
            Normal::new(vec![0.0; dim], Symmetric::zeros(dim, structure.is_diagonal()));
        let terms = Terms { columns: dim, products: overall.covariance.entries() };
        let totals = density::totals(&terms, data);
        overall.assign_moments(&terms, &totals, data.total_weight());
        let mean_square = |j| overall.covariance.at(j, j) + overall.mean[j].powi(2);
        let mean_squares = (0..dim).map(mean_square).collect();
        let center: Vec<f64> = data.scales().iter().map(|scale| scale.center).collect();
        add_scaled(&mut overall.mean, 1.0, &center);
        Self {
            structure,
            terms,
            linear_terms: Terms { columns: dim, products: Vec::new() },
            center,
            totals,
            mean_squares,
            guard: Guard::new(specification.strictness, data.scales(), &overall.covariance),
            specification,
            overall,
        }
    }

    fn dim(&self) -> usize {
        self.terms.columns
    }

    /// The length of a class's row of coefficients or sums.
    fn stride(&self) -> usize {
        self.terms.count() + 1
    }

    fn blank_covariance(&self) -> Symmetric {
        Symmetric::zeros(self.dim(), self.structure.is_diagonal())
    }

    /// Parameters that already obey this structure, stored as it stores them.
    pub fn adopt(&self, mut mixture: Mixture<Self>) -> Mixture<Self> {
        for class in &mut mixture.classes {
            *class = self.class(std::mem::take(&mut class.mean), &class.covariance);
        }
        mixture
    }

    fn class(&self, mean: Vec<f64>, covariance: &Symmetric) -> Normal {
        let mut class = Normal::new(mean, self.blank_covariance());
        class.covariance.assign(covariance);
        class
    }

    fn read_covariance(&self, packed: &[f64], covariance: &mut Symmetric) {
        for (&value, &(i, j)) in packed.iter().zip(&self.terms.products) {
            covariance.set(i, j, value);
        }
    }
}

impl Component for Gaussian {
    type Class = Normal;
    type Workspace = Workspace;

    fn name(&self) -> String {
        self.structure.to_string()
    }

    fn for_data(&self, data: &Data) -> Self {
        Self::new(self.specification.clone(), data)
    }

    fn parameter_count(&self, class_count: usize) -> usize {
        class_count * self.dim() + self.structure.parameter_count(self.dim(), class_count)
    }

    fn is_nested_in(&self, other: &Self) -> bool {
        self.structure.is_nested_in(other.structure)
    }

    fn workspace(&self, class_count: usize, width: usize) -> (Workspace, Needs) {
        let prior = self.specification.priors.iter().find(|prior| prior.class_count == class_count);
        let work = Workspace {
            pseudo_data: prior.map(|prior| PseudoData::new(prior.clone(), self.structure)),
            sizes: vec![0.0; class_count],
            vector: vec![0.0; self.dim()],
            densities: Densities::new(self, class_count, width),
            fitter: CovarianceFitter::new(self.structure, self.dim(), class_count),
            matrices: std::array::from_fn(|_| self.blank_covariance()),
        };
        (work, Needs { sums: class_count * self.stride(), scratch_columns: self.dim() })
    }

    fn prepare(
        &self,
        classes: &[Normal],
        sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<f64, Collapse> {
        work.densities.prepare(self, classes, sizes)
    }

    fn keep_shared_term(&self, work: &mut Workspace) {
        work.densities.allow_relative = false;
    }

    #[inline(always)]
    fn log_densities<S: Simd>(
        &self,
        simd: S,
        work: &Workspace,
        block: &Block,
        scratch: &mut [Tile<S>],
        out: &mut [Tile<S>],
    ) {
        work.densities.evaluate(simd, self, block, scratch, out);
    }

    #[inline(always)]
    fn accumulate<S: Simd>(
        &self,
        simd: S,
        work: &Workspace,
        block: &Block,
        shares: &[Tile<S>],
        scratch: &mut [Tile<S>],
        sums: &mut [f64],
    ) {
        work.densities.accumulate(simd, self, block, shares, scratch, sums);
    }

    fn maximize(
        &self,
        sums: &[f64],
        sizes: &[f64],
        current: &[Normal],
        next: &mut [Normal],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        work.densities.read_moments(self, sums, sizes, next);
        for (next, current) in next.iter_mut().zip(current) {
            next.axes.clone_from(&current.axes);
        }
        self.maximize_from(next, sizes, work)
    }

    fn maximize_from(
        &self,
        classes: &mut [Normal],
        sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        let Some(pseudo_data) = &work.pseudo_data else {
            return self.constrain(classes, sizes, work);
        };
        let mut enlarged = std::mem::take(&mut work.sizes);
        for ((class, &size), enlarged) in classes.iter_mut().zip(sizes).zip(&mut enlarged) {
            *enlarged = pseudo_data.add_to(class, size, &mut work.vector);
        }
        let constrained = self.constrain(classes, &enlarged, work);
        work.sizes = enlarged;
        constrained
    }

    fn log_prior(&self, classes: &[Normal], work: &mut Workspace) -> f64 {
        let Some(pseudo_data) = &work.pseudo_data else { return 0.0 };
        let pairs = classes.iter().zip(&work.densities.classes);
        pairs
            .map(|(class, prepared)| pseudo_data.log_density(class, prepared, &mut work.vector))
            .sum()
    }

    fn estimate(&self, data: &Data, shares: &[(usize, f64)]) -> Normal {
        let mut class = Normal::new(vec![0.0; self.dim()], self.blank_covariance());
        class.assign_estimate(data, shares);
        class
    }

    fn constrain(
        &self,
        classes: &mut [Normal],
        sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        for class in classes.iter_mut() {
            if class.covariance.values().len() != self.overall.covariance.values().len() {
                *class = self.class(std::mem::take(&mut class.mean), &class.covariance);
            }
            if !self.structure.has_axes() {
                class.axes.clear();
            }
        }
        work.fitter.fit(classes, &sizes[..classes.len()]).map_err(|collapse| match collapse {
            Collapse::Singular(variable) => self.guard.no_spread(variable),
            other => other,
        })
    }

    fn pack(&self, classes: &[Normal], out: &mut Vec<f64>) {
        for class in classes {
            out.extend_from_slice(&class.mean);
            out.extend(self.terms.products.iter().map(|&(i, j)| class.covariance.at(i, j)));
        }
    }

    fn unpack(&self, packed: &[f64], classes: &mut [Normal]) {
        for (class, packed) in classes.iter_mut().zip(packed.chunks_exact(self.terms.count())) {
            class.mean.copy_from_slice(&packed[..self.dim()]);
            self.read_covariance(&packed[self.dim()..], &mut class.covariance);
        }
    }

    fn apply_information(
        &self,
        sizes: &[f64],
        step: &[f64],
        out: &mut [f64],
        work: &mut Workspace,
    ) {
        let (dim, count) = (self.dim(), self.terms.count());
        let [change, product, scratch] = &mut work.matrices;
        let rows = step.chunks_exact(count).zip(out.chunks_exact_mut(count));
        for ((class, size), (step, out)) in work.densities.classes.iter().zip(sizes).zip(rows) {
            class.precision.multiply(&step[..dim], &mut out[..dim]);
            self.read_covariance(&step[dim..], change);
            class.precision.sandwich(change, product, scratch);
            for (out, &(i, j)) in out[dim..].iter_mut().zip(&self.terms.products) {
                *out = product.at(i, j) * if i == j { 0.5 } else { 1.0 };
            }
            out.iter_mut().for_each(|value| *value *= size);
        }
    }

    fn check(&self, classes: &[Normal], sizes: &[f64]) -> Result<(), Collapse> {
        if classes.len() == 1
            || self.specification.strictness != Strictness::Full
            || !self.structure.has_own_spread()
        {
            return Ok(());
        }
        self.guard.check_small_classes(classes, sizes)
    }

    fn profile(&self, class: &Normal) -> Vec<f64> {
        let deviations = class.mean_less(&self.overall).into_iter().enumerate();
        deviations
            .map(|(j, deviation)| deviation / self.overall.covariance.at(j, j).sqrt())
            .collect()
    }

    fn divergence(&self, [a, b]: [&Normal; 2]) -> f64 {
        a.divergence_from(b) + b.divergence_from(a)
    }

    fn class_at(&self, row: &[f64], like: Option<&Normal>, spread: f64) -> Normal {
        let mut class = like.cloned().unwrap_or_else(|| {
            let mut variances = Symmetric::zeros(self.dim(), true);
            variances.assign(&self.overall.covariance);
            self.class(row.to_vec(), &variances)
        });
        class.mean.copy_from_slice(row);
        class.covariance.scale(spread);
        self.guard.widen(&mut class.covariance);
        class
    }

    fn split(&self, class: &Normal, rng: &mut Generator) -> [Normal; 2] {
        let mut halves = class.split(rng);
        halves.iter_mut().for_each(|half| self.guard.widen(&mut half.covariance));
        halves
    }

    fn merge(&self, [first, second]: [&Normal; 2], share: f64) -> Normal {
        first.merge(second, share)
    }

    fn sampler(
        class: &Normal,
    ) -> Result<impl Fn(&mut Generator, &mut [f64]) + Send + Sync, Collapse> {
        let color = class.covariance.colorer().map_err(Collapse::Singular)?;
        Ok(move |rng: &mut Generator, row: &mut [f64]| {
            row.fill_with(|| rng.sample(StandardNormal));
            color(row);
            add_scaled(row, 1.0, &class.mean);
        })
    }
}
