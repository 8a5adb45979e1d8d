//! A symmetric matrix that is stored in full or, at O(d) cost, as its diagonal.

use super::{LARGEST_SMALL, LogProduct, add_scaled, congruence, dot, small, view};
use faer::linalg::solvers::DenseSolveCore;

/// Operations on two matrices need both in the same form, except [`Symmetric::assign`].
#[derive(Clone, Debug)]
pub struct Symmetric {
    dim: usize,
    /// Row-major, or the diagonal alone.
    values: Vec<f64>,
}

impl Symmetric {
    pub fn zeros(dim: usize, diagonal: bool) -> Self {
        Self { dim, values: vec![0.0; if diagonal { dim } else { dim * dim }] }
    }

    /// From a diagonal or from all `dim * dim` entries.
    pub fn new(dim: usize, values: Vec<f64>) -> Self {
        assert!(values.len() == dim || values.len() == dim * dim);
        Self { dim, values }
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    pub fn is_diagonal(&self) -> bool {
        self.values.len() == self.dim
    }

    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.values
    }

    /// Of a matrix that is stored in full.
    #[inline]
    pub fn row(&self, i: usize) -> &[f64] {
        &self.values[i * self.dim..][..self.dim]
    }

    /// Of a matrix that is stored in full.
    pub fn view(&self) -> faer::MatRef<'_, f64> {
        view(self.dim, &self.values).transpose()
    }

    #[inline]
    pub fn at(&self, i: usize, j: usize) -> f64 {
        match self.is_diagonal() {
            false => self.values[i * self.dim + j],
            true if i == j => self.values[i],
            true => 0.0,
        }
    }

    /// Sets `(i, j)` and `(j, i)`; a diagonal matrix takes only `i == j`.
    #[inline]
    pub fn set(&mut self, i: usize, j: usize, value: f64) {
        if self.is_diagonal() {
            debug_assert_eq!(i, j);
            self.values[i] = value;
        } else {
            self.values[i * self.dim + j] = value;
            self.values[j * self.dim + i] = value;
        }
    }

    /// The distinct entries `(i, j)`, `j <= i`, that this form stores.
    pub fn entries(&self) -> Vec<(usize, usize)> {
        let first = |i| if self.is_diagonal() { i } else { 0 };
        (0..self.dim).flat_map(|i| (first(i)..=i).map(move |j| (i, j))).collect()
    }

    /// Copies `other`, keeping this matrix's form.
    pub fn assign(&mut self, other: &Self) {
        if self.values.len() == other.values.len() {
            return self.values.copy_from_slice(&other.values);
        }
        self.values.fill(0.0);
        (0..self.dim).for_each(|i| self.set(i, i, other.at(i, i)));
    }

    /// From a value for each of [`Self::entries`], as a function of its row and column.
    #[inline]
    pub fn assign_lower_with(&mut self, values: &[f64], entry: impl Fn(usize, usize, f64) -> f64) {
        if self.is_diagonal() {
            let pairs = self.values.iter_mut().zip(values).enumerate();
            return pairs.for_each(|(i, (out, &value))| *out = entry(i, i, value));
        }
        let (dim, mut values) = (self.dim, values.iter());
        for i in 0..dim {
            let (above, row) = self.values.split_at_mut(i * dim);
            for (j, (out, &value)) in row[..=i].iter_mut().zip(&mut values).enumerate() {
                *out = entry(i, j, value);
            }
            above.chunks_exact_mut(dim).zip(&*row).for_each(|(other, &own)| other[i] = own);
        }
    }

    pub fn assign_lower(&mut self, values: &[f64]) {
        self.assign_lower_with(values, |_, _, value| value);
    }

    /// Writes [`Self::entries`] times `factor`, and those off the diagonal times `off_diagonal` too.
    #[inline]
    pub fn write_lower(&self, (factor, off_diagonal): (f64, f64), mut out: &mut [f64]) {
        if self.is_diagonal() {
            return out.iter_mut().zip(&self.values).for_each(|(out, value)| *out = factor * value);
        }
        for (i, row) in self.values.chunks_exact(self.dim).enumerate() {
            let own;
            (own, out) = out.split_at_mut(i + 1);
            own.iter_mut().zip(row).for_each(|(out, value)| *out = factor * off_diagonal * value);
            own[i] = factor * row[i];
        }
    }

    pub fn assign_identity(&mut self, scale: f64) {
        self.values.fill(0.0);
        (0..self.dim).for_each(|i| self.set(i, i, scale));
    }

    pub fn scale(&mut self, factor: f64) {
        self.values.iter_mut().for_each(|value| *value *= factor);
    }

    pub fn add_scaled(&mut self, scale: f64, other: &Self) {
        add_scaled(&mut self.values, scale, &other.values);
    }

    /// `self += scale * v v'`
    pub fn add_outer(&mut self, scale: f64, v: &[f64]) {
        if self.is_diagonal() {
            self.values.iter_mut().zip(v).for_each(|(value, v)| *value += scale * v * v);
        } else {
            for (row, v_i) in self.values.chunks_exact_mut(self.dim).zip(v) {
                add_scaled(row, scale * v_i, v);
            }
        }
    }

    /// From a precision matrix, that of the other variables alone, with zeros for these.
    pub fn without(&self, variables: &[usize]) -> Self {
        let mut rest = self.clone();
        for &j in variables {
            if !self.is_diagonal() {
                let row = rest.row(j).to_vec();
                rest.add_outer(-row[j].recip(), &row);
                (0..self.dim).for_each(|i| rest.set(i, j, 0.0));
            }
            rest.set(j, j, 0.0);
        }
        rest
    }

    pub fn trace(&self) -> f64 {
        (0..self.dim).map(|i| self.at(i, i)).sum()
    }

    /// `tr(self other)`
    pub fn trace_of_product(&self, other: &Self) -> f64 {
        dot(&self.values, &other.values)
    }

    /// Entry `(j, j)` of `self other`.
    pub fn row_product(&self, other: &Self, j: usize) -> f64 {
        if self.is_diagonal() {
            self.values[j] * other.values[j]
        } else {
            dot(self.row(j), other.row(j))
        }
    }

    /// `out = self v`
    pub fn multiply(&self, v: &[f64], out: &mut [f64]) {
        if self.is_diagonal() {
            out.iter_mut().zip(&self.values).zip(v).for_each(|((out, a), v)| *out = a * v);
        } else {
            let rows = self.values.chunks_exact(self.dim);
            out.iter_mut().zip(rows).for_each(|(out, row)| *out = dot(row, v));
        }
    }

    /// `v' self v`
    pub fn quadratic(&self, v: &[f64]) -> f64 {
        if self.is_diagonal() {
            self.values.iter().zip(v).map(|(a, v)| a * v * v).sum()
        } else {
            self.values.chunks_exact(self.dim).zip(v).map(|(row, v_i)| v_i * dot(row, v)).sum()
        }
    }

    /// `out = self inner self`
    pub fn sandwich(&self, inner: &Self, out: &mut Self, scratch: &mut Self) {
        if self.is_diagonal() {
            let pairs = self.values.iter().zip(&inner.values);
            out.values.iter_mut().zip(pairs).for_each(|(out, (a, b))| *out = a * b * a);
        } else {
            congruence(self.dim, &self.values, &inner.values, &mut out.values, &mut scratch.values);
        }
    }

    /// Inverts in place and returns the original's log-determinant, or else the variable at
    /// which the matrix proved not to be positive definite.
    pub fn invert(&mut self) -> Result<f64, usize> {
        let mut determinant = LogProduct::default();
        if self.is_diagonal() {
            for (i, value) in self.values.iter_mut().enumerate() {
                determinant.multiply(*value).ok_or(i)?;
                *value = value.recip();
            }
        } else if self.dim > LARGEST_SMALL {
            let factor = self.factorize()?;
            for i in 0..self.dim {
                determinant.multiply(factor.L()[(i, i)].powi(2)).ok_or(i)?;
            }
            let inverse = factor.inverse();
            for (i, row) in self.values.chunks_exact_mut(self.dim).enumerate() {
                row.copy_from_slice(inverse.col_as_slice(i));
            }
        } else {
            small::invert(self.dim, &mut self.values, &mut determinant)?;
        }
        Ok(determinant.ln())
    }

    fn factorize(&self) -> Result<faer::linalg::solvers::Llt<f64>, usize> {
        use faer::linalg::solvers::LltError::NonPositivePivot;
        let factor = view(self.dim, &self.values).llt(faer::Side::Lower);
        factor.map_err(|NonPositivePivot { index }| index.min(self.dim - 1))
    }

    /// A function that replaces `v` by `L v`, where `L L'` is this matrix.
    pub fn colorer(&self) -> Result<impl Fn(&mut [f64]) + Send + Sync + use<>, usize> {
        let rows: Vec<Vec<f64>> = if self.is_diagonal() {
            self.values.iter().map(|variance| vec![variance.sqrt()]).collect()
        } else {
            let factor = self.factorize()?;
            (0..self.dim).map(|i| (0..=i).map(|j| factor.L()[(i, j)]).collect()).collect()
        };
        Ok(move |v: &mut [f64]| {
            for (i, row) in rows.iter().enumerate().rev() {
                v[i] =
                    row.iter().zip(&v[i + 1 - row.len()..]).map(|(entry, own)| entry * own).sum();
            }
        })
    }
}
