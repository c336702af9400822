//! The agents that wait at this master. Each costs a connection and a timer, and no thread.

use std::sync::Arc;

use anyhow::Result;
use kukla_model::runs::{HEARTBEAT, Line, Order};
use kukla_model::settings::Settings;
use kukla_model::{Map, Str};
use nix::sys::resource::{Resource, getrlimit};
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::{Interval, MissedTickBehavior, interval};

use crate::refuse;

/// `P` is who waits.
pub struct Waiting<P>(Mutex<Room<P>>);

struct Room<P> {
    agents: Map<Str, (P, UnboundedSender<Order>)>,
    capacity: usize,
    is_closed: bool,
}

/// The agent waits until this is dropped.
pub struct Seat<P> {
    orders: UnboundedReceiver<Order>,
    heartbeat: Interval,
    node: Str,
    waiting: Arc<Waiting<P>>,
}

impl<P: Clone> Waiting<P> {
    /// Waiting agents get at most the file descriptors that `max_connections` and their work leave over.
    pub fn new(settings: &Settings) -> Result<Arc<Self>> {
        let files = usize::try_from(getrlimit(Resource::RLIMIT_NOFILE)?.1).unwrap_or(usize::MAX);
        let capacity =
            settings.max_waiting_agents.min(files - settings.max_connections.saturating_mul(2).min(files / 2));
        Ok(Arc::new(Self(Mutex::new(Room { agents: Map::default(), capacity, is_closed: false }))))
    }

    /// A node has one seat. Its earlier request is ended, since that connection may be dead.
    pub fn seat(self: &Arc<Self>, node: Str, peer: P) -> Result<Seat<P>> {
        let mut room = self.0.lock();
        if room.is_closed {
            refuse!(SERVICE_UNAVAILABLE, "the master is stopping");
        } else if room.agents.len() >= room.capacity && !room.agents.contains_key(&node) {
            refuse!(
                TOO_MANY_REQUESTS,
                "`max_waiting_agents` and the limit on open files let {} agents wait",
                room.capacity
            );
        }
        let (sender, orders) = unbounded_channel();
        room.agents.insert(node.clone(), (peer, sender));
        let mut heartbeat = interval(HEARTBEAT);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(Seat { orders, heartbeat, node, waiting: self.clone() })
    }

    pub fn count(&self) -> usize {
        self.0.lock().agents.len()
    }

    pub fn peer(&self, node: &str) -> Option<P> {
        self.0.lock().agents.get(node).map(|(peer, _)| peer.clone())
    }

    pub fn wake(&self, node: &str, order: Order) {
        if let Some((_, sender)) = self.0.lock().agents.get(node) {
            // One that has just left will count as lost.
            let _ = sender.send(order);
        }
    }

    pub fn dismiss(&self, node: &str) {
        self.0.lock().agents.swap_remove(node);
    }

    /// Sends every agent away, to wait at another master.
    pub fn close(&self) {
        let mut room = self.0.lock();
        room.is_closed = true;
        room.agents.clear();
    }
}

impl<P: Clone> Seat<P> {
    /// `None` once the agent is sent away.
    pub async fn next_line(&mut self) -> Option<Line> {
        tokio::select! {
            order = self.orders.recv() => order.map(Line::Run),
            _ = self.heartbeat.tick() => Some(Line::Alive { agents: self.waiting.count().try_into().unwrap_or(u32::MAX) }),
        }
    }
}

impl<P> Drop for Seat<P> {
    fn drop(&mut self) {
        self.orders.close();
        let agents = &mut self.waiting.0.lock().agents;
        if agents.get(&self.node).is_some_and(|(_, sender)| sender.is_closed()) {
            agents.swap_remove(&self.node);
        }
    }
}
