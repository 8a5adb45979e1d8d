//! What fills each class's slots: a fixed value, or a free parameter that slots may share.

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

    fn fixed(&self, class: usize, slot: usize) -> Option<f64> {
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
