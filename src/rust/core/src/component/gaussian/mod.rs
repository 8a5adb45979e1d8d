//! Normal classes, under any of the covariance structures.

mod constraints;
pub(crate) mod covariance;
mod density;
mod family;
pub(crate) mod guard;
mod intervals;
mod missing;
mod moves;
mod normal;
mod prior;
mod scores;
mod specification;
mod structure;
mod tangents;
mod tied;
mod totals;

pub use constraints::{Constraint, Target};
pub(crate) use density::Prepared;
pub use family::Settings;
pub use guard::Strictness;
pub use normal::Normal;
pub use prior::Prior;
pub use specification::Specification;
pub use structure::{Freedom, Structure, UnknownStructure};

use super::{Collapse, Component, Shares, listed};
use crate::data::{Block, Data, Scale};
use crate::linalg::{Symmetric, add_scaled, sum};
use crate::simd::terms::Terms;
use crate::simd::{Table, Tile};
use crate::spec;
use constraints::{covariance_table, mean_table};
use covariance::CovarianceFitter;
use density::{Densities, FARTHEST};
use guard::Guard;
use intervals::Intervals;
use missing::Fillings;
pub(crate) use normal::pooled_covariance;
use prior::PseudoData;
use pulp::Simd;
use tied::TiedFitter;
use totals::totals;

const WORK_PER_GAP_PAIR: usize = 16;

pub struct Gaussian {
    specification: Specification,
    pub(crate) structure: Structure,
    /// The variables, then the products whose covariances the structure has.
    terms: Terms,
    linear_terms: Terms,
    scales: Vec<Scale>,
    center: Vec<f64>,
    /// The sum of each term over the centred data, then the sample size.
    totals: Vec<f64>,
    mean_squares: Vec<f64>,
    /// All the rows as one class.
    pub(crate) overall: Normal,
    pub(crate) guard: Guard,
    has_missing: bool,
    gap_pairs: usize,
    intervals: Option<Intervals>,
}

pub struct Scratch {
    shifted: Table,
    fillings: Fillings,
    marginal: Symmetric,
    vectors: [Vec<f64>; 2],
}

pub struct Workspace {
    densities: Densities,
    fitter: CovarianceFitter,
    /// Where there are constraints on the means, or on the covariances.
    tied_means: Option<TiedFitter>,
    tied_covariances: Option<TiedFitter>,
    pseudo_data: Option<PseudoData>,
    sizes: Vec<f64>,
    vector: Vec<f64>,
    matrices: [Symmetric; 3],
}

impl Workspace {
    /// A prepared class's precision, and the log-determinant of its covariance.
    pub(crate) fn precision(&self, k: usize) -> (&Symmetric, f64) {
        (&self.densities.classes[k].precision, self.densities.classes[k].log_determinant)
    }
}

impl Gaussian {
    pub fn new(specification: Specification, data: &Data) -> Self {
        let structure = specification.structure;
        let dim = data.variable_count();
        let mut overall =
            Normal::new(vec![0.0; dim], Symmetric::zeros(dim, structure.is_diagonal()));
        let terms = Terms { columns: dim, products: overall.covariance.entries() };
        let totals = [totals(&terms, data, &[]), vec![data.total_weight()]].concat();
        overall.assign_moments(&terms, &totals, data.total_weight());
        let mean_square = |j| overall.covariance.at(j, j) + overall.mean[j].powi(2);
        let mean_squares = (0..dim).map(mean_square).collect();
        let center: Vec<f64> = data.scales().iter().map(|scale| scale.center).collect();
        add_scaled(&mut overall.mean, 1.0, &center);
        Self {
            structure,
            terms,
            linear_terms: Terms { columns: dim, products: Vec::new() },
            scales: data.scales().to_vec(),
            center,
            totals,
            mean_squares,
            guard: Guard::new(specification.strictness, data.scales(), &overall.covariance),
            specification,
            has_missing: data.has_missing(),
            gap_pairs: data.mean_square_gaps().ceil() as usize,
            intervals: Intervals::new(data),
            overall,
        }
    }

    pub fn dim(&self) -> usize {
        self.terms.columns
    }

    /// The length of a class's row of coefficients or sums.
    fn stride(&self) -> usize {
        self.terms.count() + 1
    }

    fn blank_covariance(&self) -> Symmetric {
        Symmetric::zeros(self.dim(), self.structure.is_diagonal())
    }

    /// A class with this covariance, stored as the structure stores it.
    pub fn class(&self, mean: Vec<f64>, covariance: &Symmetric) -> Normal {
        let mut class = Normal::new(mean, self.blank_covariance());
        class.covariance.assign(covariance);
        class
    }

    pub(crate) fn overall(&self) -> &Normal {
        &self.overall
    }

    /// [`Component::prepare`] for a family that works out each class's precision itself.
    pub(crate) fn prepare_with(
        &self,
        write: impl Fn(usize, &mut Prepared),
        sizes: &[f64],
        work: &mut Workspace,
    ) -> f64 {
        work.densities.classes.iter_mut().enumerate().for_each(|(k, class)| write(k, class));
        work.densities.write_polynomials(self, sizes)
    }

    /// Each class's sample moments after a pass. Where the covariance is shared, only the pooled
    /// one is meaningful.
    pub(crate) fn read_moments(
        &self,
        sums: &[f64],
        sizes: &[f64],
        out: &mut [Normal],
        work: &mut Workspace,
    ) {
        work.densities.read_moments(self, sums, sizes, out);
    }

    /// The tables of parameters for the means and for the covariances, where they are constrained.
    fn ties(&self, class_count: usize) -> (Option<spec::Table>, Option<spec::Table>) {
        let constraints = &self.specification.constraints;
        let on_means = constraints.iter().any(Constraint::is_on_mean);
        let on_covariances = !constraints.iter().all(Constraint::is_on_mean);
        (
            on_means.then(|| mean_table(self.dim(), class_count, constraints)),
            on_covariances
                .then(|| covariance_table(&self.terms, self.structure, class_count, constraints)),
        )
    }

    fn fit_covariances(
        &self,
        classes: &mut [Normal],
        sizes: &[f64],
        work: &mut Workspace,
    ) -> Result<(), Collapse> {
        work.fitter.fit(classes, &sizes[..classes.len()]).map_err(|collapse| match collapse {
            Collapse::Singular(variable) => self.guard.no_spread(variable),
            other => other,
        })
    }
}

impl Component for Gaussian {
    type Class = Normal;
    type Workspace = Workspace;
    type Scratch = Scratch;

    fn for_data(&self, data: &Data) -> Self {
        Self::new(self.specification.clone(), data)
    }

    fn blank_class(&self) -> Normal {
        self.overall.clone()
    }

    fn parameter_count(&self, class_count: usize) -> usize {
        let (means, covariances) = self.ties(class_count);
        means.map_or(class_count * self.dim(), |ties| ties.free_count())
            + covariances.map_or(self.structure.parameter_count(self.dim(), class_count), |ties| {
                ties.free_count()
            })
    }

    fn workspace(&self, class_count: usize, width: usize) -> Workspace {
        let prior = self.specification.priors.iter().find(|prior| prior.class_count == class_count);
        let (means, covariances) = self.ties(class_count);
        let fitter = |ties| TiedFitter::new(ties, self.blank_covariance());
        Workspace {
            tied_means: means.map(fitter),
            tied_covariances: covariances.map(fitter),
            pseudo_data: prior.map(|prior| PseudoData::new(prior.clone(), self.structure)),
            sizes: vec![0.0; class_count],
            vector: vec![0.0; self.dim()],
            densities: Densities::new(self, class_count, width),
            fitter: CovarianceFitter::new(self.structure, self.dim(), class_count),
            matrices: std::array::from_fn(|_| self.blank_covariance()),
        }
    }

    fn scratch(&self, data: &Data, _: usize) -> Scratch {
        Scratch {
            shifted: data.block_table(self.dim()),
            fillings: Fillings::default(),
            marginal: Symmetric::zeros(0, true),
            vectors: std::array::from_fn(|_| vec![0.0; self.dim()]),
        }
    }

    fn sum_count(&self, class_count: usize) -> usize {
        class_count * self.stride()
    }

    /// A row with gaps gathers each pair of them, for each covariance matrix.
    fn row_work(&self, class_count: usize) -> usize {
        let matrices = if self.structure.is_shared() { 1 } else { class_count };
        match (self.structure.is_diagonal(), self.has_missing) {
            (true, _) => self.sum_count(class_count),
            (false, false) => self.stride() * matrices + self.dim() * class_count,
            (false, true) => {
                (2 * self.stride() + WORK_PER_GAP_PAIR * self.gap_pairs) * matrices
                    + 4 * self.dim() * class_count
            }
        }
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
        scratch: &mut Scratch,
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
        shares: Shares<S>,
        scratch: &mut Scratch,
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
        if work.tied_means.is_none() && work.tied_covariances.is_none() {
            return self.maximize_from(next, sizes, work);
        }
        let from = (current, work.densities.classes.as_slice());
        if let Some(fitter) = &mut work.tied_means {
            fitter.improve_means(next, sizes, from)?;
        }
        match &mut work.tied_covariances {
            Some(fitter) => fitter.improve_covariances(&self.terms.products, next, sizes, from),
            None => self.fit_covariances(next, sizes, work),
        }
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

    /// Raw moments serve, unless there are gaps or a class is so tight that they cancel.
    fn estimate_all(&self, data: &Data, shares: &[&[f64]]) -> Vec<Normal> {
        let sums = totals(&self.terms, data, shares);
        let class = |(sums, shares): (&[f64], &&[f64])| {
            let mut class = self.blank_class();
            class.assign_moments(&self.terms, sums, sum(shares));
            let is_precise =
                |j: usize| class.covariance.at(j, j) * FARTHEST > class.mean[j].powi(2);
            if self.has_missing || !(0..self.dim()).all(is_precise) {
                return self.estimate(data, &listed(shares));
            }
            add_scaled(&mut class.mean, 1.0, &self.center);
            class
        };
        sums.chunks_exact(self.terms.count()).zip(shares).map(class).collect()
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
        if let Some(fitter) = &mut work.tied_means {
            fitter.project_means(classes, sizes);
        }
        let Some(fitter) = &mut work.tied_covariances else {
            return self.fit_covariances(classes, sizes, work);
        };
        fitter.project_covariances(&self.terms.products, classes, sizes);
        Ok(())
    }

    fn pack(&self, classes: &[Normal], out: &mut Vec<f64>) {
        for class in classes {
            out.extend_from_slice(&class.mean);
            let first = out.len();
            out.resize(first + self.terms.products.len(), 0.0);
            class.covariance.write_lower((1.0, 1.0), &mut out[first..]);
        }
    }

    fn unpack(&self, packed: &[f64], classes: &mut [Normal]) {
        for (class, packed) in classes.iter_mut().zip(packed.chunks_exact(self.terms.count())) {
            class.mean.copy_from_slice(&packed[..self.dim()]);
            class.covariance.assign_lower(&packed[self.dim()..]);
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
            change.assign_lower(&step[dim..]);
            class.precision.sandwich(change, product, scratch);
            product.write_lower((0.5 * size, 2.0), &mut out[dim..]);
            out[..dim].iter_mut().for_each(|value| *value *= size);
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
}
