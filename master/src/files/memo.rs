//! Keeps the listings of the plugin mounts, which every agent asks for at every run, until a plugin changes.

use std::collections::VecDeque;

use anyhow::Result;
use kukla_compiler::loader::Environment;
use parking_lot::Mutex;

use super::Target;

/// For each mount. Agents of different versions ask in different words, but a caller could invent any number.
const MAX_QUESTIONS: usize = 4;

/// `None` where the mount's folders cannot be watched.
struct Answers<T>(Option<Mutex<VecDeque<(String, T)>>>);

impl Target {
    /// What `answer` gives. `question` must hold all that it depends on, apart from the files.
    pub fn remembered<T: Clone + Send + 'static>(
        &self,
        environment: &Environment,
        question: String,
        answer: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        if !self.is_always_there || self.key.contains('/') {
            return answer();
        }
        let watch = || Ok(Answers::<T>(environment.follow_changes_in(&self.candidates).then(Mutex::default)));
        let answers = environment.cached(&self.key, watch)?;
        let Some(answers) = &answers.0 else { return answer() };
        let mut answers = answers.lock();
        if let Some((_, known)) = answers.iter().find(|(asked, _)| *asked == question) {
            return Ok(known.clone());
        }
        let fresh = answer()?;
        answers.truncate(MAX_QUESTIONS - 1);
        answers.push_front((question, fresh.clone()));
        Ok(fresh)
    }
}
