//! What a family of class distributions must provide. Everything else is written against this.
//!
//! [`Component`] is what EM needs, [`Searchable`] adds start values and simulation, and
//! [`Scored`] adds the derivatives behind standard errors. The defaults suit classes that share
//! no parameter and whose packed coordinates are all free.

pub mod auto;
pub mod factor;
pub mod gaussian;
pub mod independent;
pub mod regression;
pub mod skewed;

use crate::data::{Block, Data};
use crate::linalg::{add_scaled, squared_distance};
use crate::model::{Mixture, Model};
use crate::monitor::Monitor;
use crate::random::Generator;
use crate::simd::{Tile, gaps::Gaps};
use pulp::{Scalar, Simd};

/// Why a solution is not admissible. Variables are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, thiserror::Error)]
pub enum Collapse {
    #[error("a class is narrower than the steps in which variable {0} was recorded")]
    BelowResolution(usize),
    #[error("a class has no spread of its own on variable {0}")]
    Singular(usize),
    #[error("a class is a few points that happen to line up")]
    Spurious,
    #[error("a class is only a few stray rows")]
    Strays,
    #[error("a class is empty")]
    Empty,
    #[error("there are too few rows for this many classes")]
    TooFewRows,
    #[error("there are too few rows for this many parameters")]
    Unsupported,
    #[error("every admissible maximum is below that of a simpler model")]
    BelowSimpler,
}

/// A block's posteriors times its case weights, `[tile][class]`, and their sum for each class.
pub struct Shares<'a, S: Simd> {
    pub tiles: &'a [Tile<S>],
    pub sizes: &'a [f64],
}

/// Class distributions for one data set. `[tile][class]` buffers have `width` columns, of which
/// the first belong to this component's classes.
pub trait Component: Send + Sync + Sized {
    /// One class's parameters. They need not obey the constraints until [`Self::constrain`].
    type Class: Clone + Send + Sync;
    /// Everything that an iteration needs besides the parameters, so that it allocates nothing.
    type Workspace: Send + Sync;
    /// What each thread of a pass may write to, from a block's densities to its statistics.
    type Scratch: Send;

    /// Whether [`Self::maximize`] takes a Newton or scoring step, which leads uphill but may go too
    /// far. The driver then shortens it.
    const MAY_OVERSHOOT: bool = false;

    /// The same model for other rows.
    fn for_data(&self, data: &Data) -> Self;

    /// A class of the right shape, to unpack into.
    fn blank_class(&self) -> Self::Class;

    fn parameter_count(&self, class_count: usize) -> usize {
        class_count * packed(self, &[self.blank_class()]).len()
    }

    /// The parameters that these classes have beyond those, where the family chooses its own
    /// shape. Its [`Self::log_prior`] is then what BIC charges for them.
    fn chosen_parameter_count(&self, _classes: &[Self::Class]) -> usize {
        0
    }
    fn workspace(&self, class_count: usize, width: usize) -> Self::Workspace;
    fn scratch(&self, data: &Data, class_count: usize) -> Self::Scratch;
    /// The length of the vector of sufficient statistics.
    fn sum_count(&self, class_count: usize) -> usize;

    /// What a row costs a pass, roughly in pairs of multiply-adds.
    fn row_work(&self, class_count: usize) -> usize {
        self.sum_count(class_count)
    }

    /// Gets ready for a pass at these parameters. The log-densities may leave out a term that
    /// all classes share; the result is that term's weighted sum over the rows.
    fn prepare(
        &self,
        classes: &[Self::Class],
        sizes: &[f64],
        work: &mut Self::Workspace,
    ) -> Result<f64, Collapse>;

    /// Fewer rows than a block has, where their scratch would not stay in the cache. A multiple of
    /// 16, and only for raw data.
    fn rows_at_once(&self, _work: &Self::Workspace) -> usize {
        usize::MAX
    }

    /// Makes every later pass with this workspace give whole log-densities.
    fn keep_shared_term(&self, _work: &mut Self::Workspace) {}

    fn log_densities<S: Simd>(
        &self,
        simd: S,
        work: &Self::Workspace,
        block: &Block,
        scratch: &mut Self::Scratch,
        out: &mut [Tile<S>],
    );

    /// Adds the sufficient statistics of the block whose densities were last asked for.
    fn accumulate<S: Simd>(
        &self,
        simd: S,
        work: &Self::Workspace,
        block: &Block,
        shares: Shares<S>,
        scratch: &mut Self::Scratch,
        sums: &mut [f64],
    );

    /// The M-step after a pass at `current`, whose expected class sizes were `sizes`. It need
    /// only improve on `current`.
    fn maximize(
        &self,
        sums: &[f64],
        sizes: &[f64],
        current: &[Self::Class],
        next: &mut [Self::Class],
        work: &mut Self::Workspace,
    ) -> Result<(), Collapse>;

    /// One class's unconstrained estimate from pairs of a stored row and its weight in the class.
    fn estimate(&self, data: &Data, shares: &[(usize, f64)]) -> Self::Class;

    /// The same for several classes, from each one's weight in every stored row.
    fn estimate_all(&self, data: &Data, shares: &[&[f64]]) -> Vec<Self::Class> {
        shares.iter().map(|own| self.estimate(data, &listed(own))).collect()
    }

    /// Replaces unconstrained classes, perhaps another model's, by close ones that this model
    /// allows. Classes that it already allows stay as they are.
    fn constrain(
        &self,
        _classes: &mut [Self::Class],
        _sizes: &[f64],
        _work: &mut Self::Workspace,
    ) -> Result<(), Collapse> {
        Ok(())
    }

    /// The rest of an M-step, given each class's unconstrained estimate.
    fn maximize_from(
        &self,
        classes: &mut [Self::Class],
        sizes: &[f64],
        work: &mut Self::Workspace,
    ) -> Result<(), Collapse> {
        self.constrain(classes, sizes, work)
    }

    /// The log prior density of the prepared parameters, up to a constant.
    fn log_prior(&self, _classes: &[Self::Class], _work: &mut Self::Workspace) -> f64 {
        0.0
    }

    /// Appends the coordinates in which EM steps are extrapolated and derivatives are taken.
    fn pack(&self, classes: &[Self::Class], out: &mut Vec<f64>);
    fn unpack(&self, packed: &[f64], classes: &mut [Self::Class]);

    /// Multiplies a packed step by the complete-data information at the prepared parameters.
    /// For the EM step, that is close to the gradient of the log-likelihood.
    fn apply_information(
        &self,
        sizes: &[f64],
        step: &[f64],
        out: &mut [f64],
        work: &mut Self::Workspace,
    );

    /// Forgets what the workspace learnt in an earlier climb.
    fn begin_climb(&self, _work: &mut Self::Workspace) {}

    /// The gradient that led to the M-step just taken, which was `step`.
    fn step_gradient(
        &self,
        sizes: &[f64],
        step: &[f64],
        out: &mut [f64],
        work: &mut Self::Workspace,
    ) {
        self.apply_information(sizes, step, out, work);
    }

    /// The checks on a finished solution that are too slow or too strict for every iteration.
    fn check(&self, _classes: &[Self::Class], _sizes: &[f64]) -> Result<(), Collapse> {
        Ok(())
    }
}

/// The rows that have a weight, with it.
fn listed(shares: &[f64]) -> Vec<(usize, f64)> {
    shares.iter().copied().enumerate().filter(|row| row.1 > 0.0).collect()
}

fn packed<C: Component>(component: &C, classes: &[C::Class]) -> Vec<f64> {
    let mut values = Vec::new();
    component.pack(classes, &mut values);
    values
}

pub trait Searchable: Component {
    /// Whether the family chooses its own shape. Few of its maxima are then due to misfit, and its
    /// passes are dear, so the search spends little on cells that cannot win.
    const CHOOSES_SHAPE: bool = false;

    /// Keys the random streams, so it must tell the models of a grid apart.
    fn name(&self) -> String {
        String::new()
    }

    /// Whether `other` is this model with constraints lifted.
    fn is_nested_in(&self, other: &Self) -> bool {
        self.name() == other.name()
    }

    /// Whether constraints tell the classes apart, so that they must keep their numbers.
    fn has_numbered_classes(&self) -> bool {
        false
    }

    /// A class's position on each variable, free of units.
    fn profile(&self, class: &Self::Class) -> Vec<f64>;

    /// How unlike two classes are; 0 for equal ones.
    fn divergence(&self, [a, b]: [&Self::Class; 2]) -> f64 {
        squared_distance(&self.profile(a), &self.profile(b))
    }

    /// Where one class alone has several maxima, or needs a start of its own kind: the starts, each
    /// of which is climbed to its end.
    fn one_class_starts(&self, _data: &Data) -> Vec<Self::Class> {
        Vec::new()
    }

    /// A class around a row, whose variances are `spread` times those of `like`, or of the data.
    fn class_at(&self, row: &[f64], like: Option<&Self::Class>, spread: f64) -> Self::Class;

    /// Two random halves that together resemble `class`.
    fn split(&self, class: &Self::Class, rng: &mut Generator) -> [Self::Class; 2];

    /// One class that resembles two together; the first has `share` of their weight.
    fn merge(&self, pair: [&Self::Class; 2], share: f64) -> Self::Class {
        let [first, second] = pair.map(|class| packed(self, std::slice::from_ref(class)));
        let mean: Vec<f64> = first.iter().zip(second).map(|(a, b)| b + share * (a - b)).collect();
        let mut merged = pair[0].clone();
        self.unpack(&mean, std::slice::from_mut(&mut merged));
        merged
    }

    /// Starts at a maximum with other shapes that may have a lower BIC, the likeliest first.
    fn reshaped(
        _model: &Model<Self>,
        _fitted: &Mixture<Self>,
        _is_thorough: bool,
        _monitor: &Monitor,
    ) -> Vec<Mixture<Self>> {
        Vec::new()
    }

    /// Starts at a maximum with shapes that single changes would not lead to.
    fn distant_shapes(&self, _fitted: &Mixture<Self>) -> Vec<Mixture<Self>> {
        Vec::new()
    }

    /// Whether two classes' shapes have the same terms, whatever their values.
    fn has_same_terms(&self, _pair: [&Self::Class; 2]) -> bool {
        true
    }

    /// Gives a fresh class the shape of a fitted one.
    fn adopt_shape(&self, _class: &mut Self::Class, _like: &Self::Class) {}

    /// Writes classes, perhaps just renumbered, in their canonical form or in that nearest to
    /// `like`, where several forms give one distribution. False if this order has no form.
    fn settle(&self, _classes: &mut [Self::Class], _like: Option<&[Self::Class]>) -> bool {
        true
    }

    /// Whether draws of a variable are continuous, and so must be rounded like the real scores.
    fn is_continuous(&self, _variable: usize) -> bool {
        true
    }

    /// A function that draws a row's indicators from the class. The given columns are filled in.
    fn sampler(
        &self,
        class: &Self::Class,
    ) -> Result<impl Fn(&mut Generator, &mut [f64]) + Send + Sync, Collapse>;
}

/// A direction in packed coordinates, as its non-zero entries.
pub type Tangent = Vec<(usize, f64)>;

pub trait Scored: Component {
    /// A direction for each free parameter. They are laid out at `estimate` and carried to the
    /// nearby `at`, where a move along one must leave it and all later ones within the model.
    fn tangents(&self, estimate: &[Self::Class], _at: &[Self::Class]) -> Vec<Tangent> {
        (0..packed(self, estimate).len()).map(|slot| vec![(slot, 1.0)]).collect()
    }

    /// The packed gradient of the log-likelihood, from a pass at `classes`.
    fn gradient(
        &self,
        sums: &[f64],
        sizes: &[f64],
        classes: &[Self::Class],
        work: &mut Self::Workspace,
        out: &mut [f64],
    );

    /// Adds to `out` the packed gradient of each class's log-density at a stored row, times its
    /// share, which may be negative. The workspace keeps the shared term and is prepared for
    /// `classes`. The default runs the pass's kernels on a block that holds the one row.
    fn add_case_score(
        &self,
        (data, row): (&Data, usize),
        shares: &[f64],
        classes: &[Self::Class],
        work: &mut Self::Workspace,
        scratch: &mut Self::Scratch,
        out: &mut [f64],
    ) {
        let values: Vec<f64> = data.centered_row(row).flat_map(|value| [value; 2]).collect();
        let missing = Some(data.missing(row)).filter(|own| !own.is_empty() && !data.is_raw());
        let gaps = missing.map(|own| Gaps::new(&[own], data.variable_count(), 2));
        let block = Block {
            rows: row..row + 1,
            padded_rows: 2,
            gaps: gaps.as_ref(),
            values: &values,
            weights: Some(&[1.0, 0.0]),
            labels: None,
            covariates: &[],
        };
        let mut tiles = vec![[0.0; 2]; shares.len()];
        self.log_densities(Scalar, work, &block, scratch, &mut tiles);
        tiles.iter_mut().zip(shares).for_each(|(tile, &share)| *tile = [share, 0.0]);
        let (mut sums, mut own) = (vec![0.0; self.sum_count(classes.len())], out.to_vec());
        self.accumulate(
            Scalar,
            work,
            &block,
            Shares { tiles: &tiles, sizes: shares },
            scratch,
            &mut sums,
        );
        self.gradient(&sums, shares, classes, work, &mut own);
        add_scaled(out, 1.0, &own);
    }
}
