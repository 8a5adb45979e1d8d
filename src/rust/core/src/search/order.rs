//! Class numbers that depend on neither row order, column order nor units.

use crate::component::Searchable;
use crate::model::{Mixture, Model};

/// Keys this close are tied; estimates are much more precise than this.
const TIED: f64 = 1e-4;

impl<C: Searchable> Model<'_, C> {
    /// Whether labels or constraints give the classes their numbers.
    pub fn has_numbered_classes(&self) -> bool {
        self.data.has_labels() || self.component.has_numbered_classes()
    }
}

/// Largest class first. Ties go to the lower mean of the standardised profile, then to the lower
/// profile with its entries sorted.
pub fn order_classes<C: Searchable>(component: &C, mixture: &mut Mixture<C>) {
    let key = |(class, proportion): (&C::Class, &f64)| {
        let mut profile = component.profile(class);
        profile.sort_by(f64::total_cmp);
        let level = profile.iter().sum::<f64>() / profile.len() as f64;
        [vec![-proportion, level], profile].concat()
    };
    let keys: Vec<Vec<f64>> = mixture.classes.iter().zip(&mixture.proportions).map(key).collect();
    let mut order: Vec<usize> = (0..keys.len()).collect();
    sort_from(0, &keys, &mut order);
    if !renumber(component, mixture, &order, None) {
        // The last class is a reference that no other can stand in for.
        order.sort_by_key(|&k| k + 1 == keys.len());
        renumber(component, mixture, &order, None);
    }
}

/// Renumbers the classes to be as like those of `reference` as they can.
pub fn align_classes<C: Searchable>(
    component: &C,
    mixture: &mut Mixture<C>,
    reference: &Mixture<C>,
) {
    let to_each =
        |target| mixture.classes.iter().map(move |class| component.divergence([target, class]));
    let costs: Vec<f64> = reference.classes.iter().flat_map(to_each).collect();
    if let Some(order) = cheapest_assignment(&costs, reference.class_count()) {
        renumber(component, mixture, &order, Some(&reference.classes));
    }
}

/// Puts class `order[k]` in place `k`, unless the model cannot express that.
pub fn renumber<C: Searchable>(
    component: &C,
    mixture: &mut Mixture<C>,
    order: &[usize],
    like: Option<&[C::Class]>,
) -> bool {
    let mut renumbered = mixture.clone();
    renumbered.permute(order);
    let is_possible = component.settle(&mut renumbered.classes, like);
    if is_possible {
        *mixture = renumbered;
    }
    is_possible
}

/// The column for each row of a square, row-major matrix that makes the total least.
pub fn cheapest_assignment(costs: &[f64], size: usize) -> Option<Vec<usize>> {
    lsap::solve(size, size, &costs.to_vec(), false).ok().map(|(_, columns)| columns)
}

/// Sorts by one key, then each run of ties by the next. Unlike a comparison with a tolerance,
/// this is a total order.
fn sort_from(depth: usize, keys: &[Vec<f64>], order: &mut [usize]) {
    if order.len() > 1 && depth < keys[0].len() {
        order.sort_by(|&a, &b| keys[a][depth].total_cmp(&keys[b][depth]));
        for ties in order.chunk_by_mut(|&a, &b| keys[b][depth] - keys[a][depth] < TIED) {
            sort_from(depth + 1, keys, ties);
        }
    }
}
