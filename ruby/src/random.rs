//! Ruby's `Random`, bit for bit: sites depend on the minute that `fqdn_rand` picked for each node staying the same.

use md5::{Digest, Md5};
use rand_mt::Mt;

pub struct Random(Mt);

impl Random {
    /// Seeded by the MD5 digest of a text.
    pub fn from_text(text: &str) -> Self {
        let seed = u128::from_be_bytes(Md5::digest(text).into());
        Self::from_words((0..4).map(|index| (seed >> (32 * index)) as u32).collect())
    }

    /// Seeded by an integer, whose lowest word comes first.
    pub fn from_words(mut words: Vec<u32>) -> Self {
        while words.pop_if(|word| *word == 0).is_some() {}
        // Ruby takes a leading 1 for a guard word.
        if words.len() > 1 {
            words.pop_if(|word| *word == 1);
        }
        Self(match words[..] {
            [] => Mt::new(0),
            [only] => Mt::new(only),
            _ => Mt::new_with_key(words),
        })
    }

    /// `rand(count)`: draws only the words that the limit needs, and starts again as soon as they exceed it.
    pub fn below(&mut self, count: u64) -> u64 {
        let limit = count.saturating_sub(1);
        let Some(mask) = u64::MAX.checked_shr(limit.leading_zeros()) else { return 0 };
        loop {
            let mut shifts = [32, 0].into_iter().filter(|shift| mask >> shift != 0);
            let drawn = shifts.try_fold(0, |value, shift| {
                Some((value | u64::from(self.0.next_u32()) << shift) & mask).filter(|value| *value <= limit)
            });
            if let Some(value) = drawn {
                return value;
            }
        }
    }
}
