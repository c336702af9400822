//! Keeps the listings of the plugin mounts, which every agent asks for at every run, until a plugin changes.

use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::Arc;

use anyhow::Result;
use kukla_compiler::loader::{Environment, MemoTable};
use kukla_model::Str;
use parking_lot::Mutex;

use super::Target;

/// For each mount. Agents of different versions ask in different words, but a caller could invent any number.
const MAX_QUESTIONS: usize = 4;

struct Answers<T>(PhantomData<T>);

impl<T: Send + 'static> MemoTable for Answers<T> {
    type Key = Str;
    /// `None` where the mount's folders cannot be watched.
    type Value = Option<Arc<Mutex<VecDeque<(String, T)>>>>;
}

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
        let watch = || Ok(environment.follow_changes_in(&self.candidates).then(Arc::default));
        let Some(answers) = environment.memo::<Answers<T>>(&*self.key, watch)? else { return answer() };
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
