//! The memory that all requests share.
//!
//! A node's requests may together hold only as much as they leave free. So one node gets half at most, and however many
//! are greedy, there is room for a node that needs less than they do.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Stop;
use crate::{Map, Str};

pub struct Memory {
    total: usize,
    for_each_request: usize,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    in_all: usize,
    by_node: Map<Str, usize>,
}

/// Bytes that count against a node until this is dropped.
pub struct Reservation {
    memory: Arc<Memory>,
    node: Str,
    bytes: usize,
}

impl Memory {
    pub fn new(total: usize, for_each_request: usize) -> Arc<Self> {
        Arc::new(Self { total, for_each_request, held: Mutex::default() })
    }

    /// It starts empty.
    pub fn reservation(self: &Arc<Self>, node: Str) -> Reservation {
        Reservation { memory: Arc::clone(self), node, bytes: 0 }
    }

    pub fn held(&self) -> usize {
        self.held.lock().in_all
    }
}

impl Reservation {
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn grow_to(&mut self, bytes: usize) -> Result<(), Stop> {
        if bytes <= self.bytes {
            return Ok(());
        } else if bytes > self.memory.for_each_request {
            return Err(Stop::TooLarge(self.memory.for_each_request));
        }
        let more = bytes - self.bytes;
        let mut held = self.memory.held.lock();
        let own = held.by_node.get(&self.node).unwrap_or(&0) + more;
        if own > self.memory.total.saturating_sub(held.in_all + more) {
            return Err(Stop::Busy);
        }
        held.by_node.insert(self.node.clone(), own);
        held.in_all += more;
        self.bytes = bytes;
        Ok(())
    }

    /// Moves up to so many bytes to a reservation of their own.
    pub(super) fn split_off(&mut self, bytes: usize) -> Self {
        let bytes = bytes.min(self.bytes);
        self.bytes -= bytes;
        Self { memory: Arc::clone(&self.memory), node: self.node.clone(), bytes }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        if self.bytes == 0 {
            return;
        }
        let mut held = self.memory.held.lock();
        held.in_all -= self.bytes;
        match held.by_node.get_mut(&self.node) {
            Some(own) if *own > self.bytes => *own -= self.bytes,
            _ => {
                held.by_node.swap_remove(&self.node);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn greedy_nodes_leave_room_for_a_modest_one() {
        let memory = Memory::new(1000, 400);
        let take = |node: &str, bytes| {
            let mut reservation = memory.reservation(node.into());
            reservation.grow_to(bytes).map(|()| reservation)
        };
        assert_eq!(take("a", 401).err(), Some(Stop::TooLarge(400)));
        let flood: Vec<_> = std::iter::from_fn(|| take("a", 10).ok()).collect();
        assert_eq!(memory.held(), 500);
        assert_eq!(take("b", 300).err(), Some(Stop::Busy));
        let mut request = take("b", 250).unwrap();
        assert!(take("c", 100).is_ok());
        let answer = request.split_off(50);
        drop((flood, request));
        assert_eq!(memory.held(), 50);
        drop(answer);
        assert!(memory.held.lock().by_node.is_empty());
    }
}
