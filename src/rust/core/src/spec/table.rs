//! What fills each class's slots: a fixed value, or a free parameter that slots may share.

/// Slots with the same label have one value.
#[derive(Clone, Copy, PartialEq)]
pub enum Label {
    /// Any small number.
    Name(usize),
    /// Whatever fills this other slot of the same class.
    Slot(usize),
}

/// How one slot is filled. Each list is empty, or is recycled over the classes.
#[derive(Clone, Default)]
pub struct Rule {
    /// Whether each class has a parameter of its own, where it has no label.
    pub varies: bool,
    /// NaN for free.
    pub fixed: Vec<f64>,
    pub start: Vec<f64>,
    pub labels: Vec<Option<Label>>,
}

/// The order in which a table's parameters are counted.
#[derive(Clone, Copy)]
pub enum Numbering {
    ClassByClass,
    SlotBySlot,
}

fn of_class<T: Copy>(values: &[T], class: usize) -> Option<T> {
    class.checked_rem(values.len()).map(|at| values[at])
}

/// `[class][slot]`: a number that is the same wherever the value must be.
fn tie_keys(rules: &[Rule], class_count: usize) -> Vec<usize> {
    let (width, count) = (rules.len(), rules.len() * class_count);
    let label = |class: usize, slot: usize| of_class(&rules[slot].labels, class).flatten();
    let own_key = |class, slot| match label(class, slot) {
        Some(Label::Slot(other)) => count + other,
        Some(Label::Name(name)) => count + width + name,
        None if rules[slot].varies => class * width + slot,
        None => slot,
    };
    let key = |class, slot| match label(class, slot) {
        Some(Label::Slot(other)) => own_key(class, other),
        _ => own_key(class, slot),
    };
    (0..count).map(|at| key(at / width, at % width)).collect()
}

#[derive(Clone)]
pub struct Table {
    slot_count: usize,
    /// `[class][slot]`
    parameters: Vec<Option<usize>>,
    /// Likewise: the fixed value, or the user's start value or NaN.
    values: Vec<f64>,
    /// Where each parameter first occurs.
    firsts: Vec<usize>,
}

impl Table {
    /// The parameters must be numbered from 0 without gaps.
    pub fn new(slot_count: usize, parameters: Vec<Option<usize>>, values: Vec<f64>) -> Self {
        let mut firsts = vec![0; parameters.iter().flatten().max().map_or(0, |last| last + 1)];
        for (at, parameter) in parameters.iter().enumerate().rev() {
            parameter.iter().for_each(|&parameter| firsts[parameter] = at);
        }
        Self { slot_count, parameters, values, firsts }
    }

    /// A slot that is tied to a fixed one is fixed too.
    pub fn from_rules(rules: &[Rule], class_count: usize, numbering: Numbering) -> Self {
        let (width, keys) = (rules.len(), tie_keys(rules, class_count));
        let own_fixed = |at: usize| {
            of_class(&rules[at % width].fixed, at / width).filter(|value| !value.is_nan())
        };
        let mut fixed = vec![None; keys.iter().max().map_or(0, |last| last + 1)];
        for (at, &key) in keys.iter().enumerate() {
            fixed[key] = fixed[key].or(own_fixed(at));
        }
        let (mut numbers, mut free_count) = (vec![None; fixed.len()], 0);
        for step in 0..keys.len() {
            let key = match numbering {
                Numbering::ClassByClass => keys[step],
                Numbering::SlotBySlot => keys[step % class_count * width + step / class_count],
            };
            if fixed[key].is_none() && numbers[key].is_none() {
                numbers[key] = Some(free_count);
                free_count += 1;
            }
        }
        let value = |at: usize| {
            let start = of_class(&rules[at % width].start, at / width);
            own_fixed(at).or(fixed[keys[at]]).or(start).unwrap_or(f64::NAN)
        };
        let parameters = keys.iter().map(|&key| numbers[key]).collect();
        Self::new(width, parameters, (0..keys.len()).map(value).collect())
    }

    pub fn slot_count(&self) -> usize {
        self.slot_count
    }

    pub fn class_count(&self) -> usize {
        self.parameters.len() / self.slot_count
    }

    pub fn free_count(&self) -> usize {
        self.firsts.len()
    }

    /// The place of each parameter's first slot among all classes' slots.
    pub fn firsts(&self) -> &[usize] {
        &self.firsts
    }

    #[inline]
    pub fn parameters(&self, class: usize) -> &[Option<usize>] {
        &self.parameters[class * self.slot_count..][..self.slot_count]
    }

    pub fn stated(&self, class: usize) -> &[f64] {
        &self.values[class * self.slot_count..][..self.slot_count]
    }

    /// Each free slot as its class, its place in the class, and its parameter.
    pub fn free(&self) -> impl Iterator<Item = (usize, usize, usize)> + '_ {
        self.parameters.iter().enumerate().filter_map(|(at, &parameter)| {
            Some((at / self.slot_count, at % self.slot_count, parameter?))
        })
    }

    pub fn fixed(&self, class: usize, slot: usize) -> Option<f64> {
        self.parameters(class)[slot].is_none().then(|| self.stated(class)[slot])
    }

    pub fn varies(&self, slot: usize) -> bool {
        let filling = |class| (self.parameters(class)[slot], self.fixed(class, slot));
        (1..self.class_count()).any(|class| filling(class) != filling(0))
    }

    pub fn is_zero(&self, slot: usize) -> bool {
        (0..self.class_count()).all(|class| self.fixed(class, slot) == Some(0.0))
    }

    #[inline]
    pub fn value(&self, class: usize, slot: usize, free: &[f64]) -> f64 {
        let at = class * self.slot_count + slot;
        self.parameters[at].map_or(self.values[at], |parameter| free[parameter])
    }

    pub fn expand(&self, class: usize, free: &[f64], values: &mut [f64]) {
        values
            .iter_mut()
            .enumerate()
            .for_each(|(slot, value)| *value = self.value(class, slot, free));
    }

    /// The parameters of classes that obey the table.
    pub fn gather(&self, classes: &[impl AsRef<[f64]>], free: &mut Vec<f64>) {
        let value = |&at: &usize| classes[at / self.slot_count].as_ref()[at % self.slot_count];
        free.clear();
        free.extend(self.firsts.iter().map(value));
    }

    /// The parameters as averages over the slots that share them.
    pub fn average(&self, classes: &[impl AsRef<[f64]>], sizes: &[f64]) -> Vec<f64> {
        let (mut means, mut totals) = (vec![0.0; self.free_count()], vec![0.0; self.free_count()]);
        for (k, (class, size)) in classes.iter().zip(sizes).enumerate() {
            for (&parameter, value) in self.parameters(k).iter().zip(class.as_ref()) {
                let Some(parameter) = parameter else { continue };
                totals[parameter] += size;
                means[parameter] += (value - means[parameter]) * (size / totals[parameter]);
            }
        }
        means
    }

    pub fn is_obeyed_by(&self, classes: &[impl AsRef<[f64]>], free: &mut Vec<f64>) -> bool {
        self.gather(classes, free);
        classes.iter().enumerate().all(|(k, class)| {
            class
                .as_ref()
                .iter()
                .enumerate()
                .all(|(slot, &value)| value == self.value(k, slot, free))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn varying() -> Rule {
        Rule { varies: true, ..Rule::default() }
    }

    #[test]
    fn parameters_are_counted_in_either_order() {
        let rules = [varying(), Rule::default(), Rule { fixed: vec![2.0, f64::NAN], ..varying() }];
        let by_class = Table::from_rules(&rules, 2, Numbering::ClassByClass);
        assert_eq!(by_class.parameters, [Some(0), Some(1), None, Some(2), Some(1), Some(3)]);
        let by_slot = Table::from_rules(&rules, 2, Numbering::SlotBySlot);
        assert_eq!(by_slot.parameters, [Some(0), Some(2), None, Some(1), Some(2), Some(3)]);
        assert_eq!(by_slot.fixed(0, 2), Some(2.0));
    }

    #[test]
    fn labels_tie_slots_and_pass_on_fixed_values() {
        let labelled = |label| Rule { labels: vec![Some(label)], ..varying() };
        let rules = [
            Rule { fixed: vec![1.0], ..labelled(Label::Name(0)) },
            labelled(Label::Name(0)),
            Rule { start: vec![0.5], ..varying() },
            labelled(Label::Slot(2)),
        ];
        let table = Table::from_rules(&rules, 2, Numbering::ClassByClass);
        assert_eq!(table.parameters(1), [None, None, Some(1), Some(1)]);
        assert_eq!(table.stated(1)[..3], [1.0, 1.0, 0.5]);
    }
}
