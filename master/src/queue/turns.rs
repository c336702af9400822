//! Whose job runs next.
//!
//! A job holds one of a few slots. One that is slow, or waits for another process, gives its slot up and runs on, so
//! that it holds nobody up. What bounds those is a share for each node and environment, as a multiple of the slots.

use std::sync::Arc;
use std::time::{Duration, Instant};

use kukla_model::Map;

use crate::client::Client;

const SLOW: Duration = Duration::from_secs(1);
const NODE_SHARE: usize = 2;
/// Of jobs that use a core. More would only take more memory.
const WORKING_ENVIRONMENT_SHARE: usize = 2;
const ENVIRONMENT_SHARE: usize = 16;
const ALL_SHARES: usize = 48;

pub struct Turns<Job> {
    slots: usize,
    capacity: usize,
    running: Vec<(Arc<Client>, Instant)>,
    /// The oldest first.
    waiting: Vec<(Arc<Client>, Job)>,
}

/// How many jobs each sender has.
#[derive(Default)]
struct Tally<'a>(Map<Group<'a>, usize>);

#[derive(PartialEq, Eq, Hash)]
enum Group<'a> {
    Node(&'a str),
    NodeInEnvironment(&'a str, &'a str),
    Environment(&'a str),
    WorkingInEnvironment(&'a str),
}

impl<Job> Turns<Job> {
    pub fn new(slots: usize, waiting: usize) -> Self {
        Self { slots, capacity: slots.saturating_add(waiting), running: Vec::new(), waiting: Vec::new() }
    }

    pub fn load(&self) -> usize {
        self.running.len() + self.waiting.len()
    }

    pub fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Past the capacity, this drops the newest job of whoever has the most waiting.
    pub fn add(&mut self, client: Arc<Client>, job: Job) {
        self.waiting.push((client, job));
        if self.load() > self.capacity {
            let clients = || self.waiting.iter().map(|(client, _)| &**client);
            let tally = Tally::of(clients());
            if let Some((place, _)) = clients().enumerate().max_by_key(|(_, client)| tally.weight(client)) {
                self.waiting.remove(place);
            }
        }
    }

    /// If a job may start, the oldest of whoever has the fewest running.
    pub fn next(&mut self, now: Instant) -> Option<(Arc<Client>, Job)> {
        let holds_slot =
            |(client, since): &&(Arc<Client>, Instant)| now - *since < SLOW && !client.allowance.is_waiting();
        if self.waiting.is_empty()
            || self.running.iter().filter(holds_slot).count() >= self.slots
            || self.running.len() >= self.slots.saturating_mul(ALL_SHARES)
        {
            return None;
        }
        let tally = Tally::of(self.running.iter().map(|(client, _)| &**client));
        let clients = self.waiting.iter().map(|(client, _)| &**client).enumerate();
        let within_share = clients.filter(|(_, client)| tally.has_room_for(client, self.slots));
        let (place, _) = within_share.min_by_key(|(_, client)| tally.weight(client))?;
        let (client, job) = self.waiting.remove(place);
        self.running.push((client.clone(), now));
        Some((client, job))
    }

    pub fn finish(&mut self, client: &Arc<Client>) {
        self.running.retain(|(running, _)| !Arc::ptr_eq(running, client));
    }

    pub fn withdraw(&mut self, client: &Arc<Client>) {
        self.waiting.retain(|(waiting, _)| !Arc::ptr_eq(waiting, client));
    }
}

impl<'a> Tally<'a> {
    fn of(clients: impl Iterator<Item = &'a Client>) -> Self {
        let mut tally = Self::default();
        for Client { node, environment, allowance } in clients {
            for group in
                [Group::Node(node), Group::NodeInEnvironment(node, environment), Group::Environment(environment)]
            {
                *tally.0.entry(group).or_default() += 1;
            }
            if !allowance.is_waiting() {
                *tally.0.entry(Group::WorkingInEnvironment(environment)).or_default() += 1;
            }
        }
        tally
    }

    fn count(&self, group: Group<'a>) -> usize {
        self.0.get(&group).copied().unwrap_or(0)
    }

    fn weight(&self, client: &'a Client) -> usize {
        self.count(Group::Environment(&client.environment)) + self.count(Group::Node(&client.node))
    }

    fn has_room_for(&self, client: &'a Client, slots: usize) -> bool {
        let Client { node, environment, .. } = client;
        let is_within = |group, share| self.count(group) < slots.saturating_mul(share);
        is_within(Group::NodeInEnvironment(node, environment), 1)
            && is_within(Group::Node(node), NODE_SHARE)
            && is_within(Group::WorkingInEnvironment(environment), WORKING_ENVIRONMENT_SHARE)
            && is_within(Group::Environment(environment), ENVIRONMENT_SHARE)
    }
}

#[cfg(test)]
mod tests {
    use kukla_model::allowance::Memory;

    use super::*;

    fn add(turns: &mut Turns<String>, node: &str, environment: &str) {
        turns.add(Client::new(&Memory::new(0, 0), node.into(), environment.into()), format!("{node} in {environment}"));
    }

    fn started(turns: &mut Turns<String>, now: Instant) -> Vec<String> {
        std::iter::from_fn(|| turns.next(now)).map(|(_, job)| job).collect()
    }

    #[test]
    fn slow_jobs_give_up_their_slots_but_keep_to_their_share() {
        let (mut turns, start) = (Turns::new(2, 100), Instant::now());
        for node in ["a", "a", "a", "b", "c", "d"] {
            add(&mut turns, node, "test");
        }
        assert_eq!(started(&mut turns, start), ["a in test", "b in test"]);
        add(&mut turns, "e", "production");
        assert!(started(&mut turns, start).is_empty());
        assert_eq!(started(&mut turns, start + SLOW), ["e in production", "c in test"]);
        assert_eq!(started(&mut turns, start + SLOW * 2), ["d in test"]);
        assert!(started(&mut turns, start + SLOW * 3).is_empty());
    }

    #[test]
    fn a_full_queue_turns_away_whoever_filled_it() {
        let mut turns = Turns::new(2, 1);
        for node in ["a", "a", "a", "a", "b"] {
            add(&mut turns, node, "production");
        }
        assert_eq!(turns.load(), 3);
        assert_eq!(started(&mut turns, Instant::now()), ["a in production", "b in production"]);
    }
}
