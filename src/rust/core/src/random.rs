//! Random streams keyed by what a task is, so that no result depends on the thread count.

use rand::SeedableRng;

pub type Generator = rand::rngs::ChaCha8Rng;

/// Names a task by the user's seed and the path of labels that leads to it.
#[derive(Clone, Copy, Debug)]
pub struct Stream(u64);

impl Stream {
    pub fn new(seed: u64) -> Self {
        Self(0).child(seed)
    }

    /// The stream of a sub-task; the mixing step is SplitMix64's.
    pub fn child(self, label: u64) -> Self {
        let mut key = self.0.rotate_left(17) ^ label.wrapping_add(0x9e37_79b9_7f4a_7c15);
        key = (key ^ (key >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        key = (key ^ (key >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(key ^ (key >> 31))
    }

    pub fn index(self, index: usize) -> Self {
        self.child(index as u64)
    }

    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self, |key, byte| key.child(byte.into()))
    }

    pub fn key(self) -> u64 {
        self.0
    }

    pub fn generator(self) -> Generator {
        Generator::seed_from_u64(self.0)
    }
}

/// An index drawn with probability proportional to its weight.
pub fn draw_weighted(weights: &[f64], rng: &mut Generator) -> usize {
    use rand::RngExt;
    let mut remaining = rng.random::<f64>() * weights.iter().sum::<f64>();
    // Counting has no branch to mispredict.
    let passed = weights[..weights.len() - 1].iter().map(|weight| {
        remaining -= weight;
        usize::from(remaining >= 0.0)
    });
    passed.sum()
}
