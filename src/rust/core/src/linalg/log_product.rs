//! Determinants without overflow.

/// A product of positive numbers that takes a logarithm only when it nears overflow.
pub struct LogProduct {
    log: f64,
    pending: f64,
}

impl Default for LogProduct {
    fn default() -> Self {
        Self { log: 0.0, pending: 1.0 }
    }
}

impl LogProduct {
    /// `None` for a factor that is not positive, or absurdly large or small.
    #[inline]
    pub fn multiply(&mut self, factor: f64) -> Option<()> {
        if !(1e-200..1e200).contains(&factor) {
            return None;
        }
        self.pending *= factor;
        if !(1e-100..1e100).contains(&self.pending) {
            *self = Self { log: self.ln(), pending: 1.0 };
        }
        Some(())
    }

    pub fn ln(&self) -> f64 {
        self.log + self.pending.ln()
    }
}
