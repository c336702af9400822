//! The end of a push that has the code.

use std::io::{self, Read};

use anyhow::{Result, bail, ensure};
use kukla_model::Value;
use kukla_model::catalog::Catalog;
use kukla_model::report::{Level, Log};

use super::protocol::{self, Reply};
use super::ssh::{Connection, is_silence, unless_gone};
use super::{Event, Host, Request, Tally, Transport};
use crate::bundle::{Blob, Bundle, Contents};

pub struct Session<'a> {
    connection: Connection,
    watch: &'a dyn Fn(Event),
}

impl<'a> Session<'a> {
    pub fn open(transport: &Transport, host: &Host, watch: &'a dyn Fn(Event)) -> Result<Self> {
        let uploading = || watch(Event::Log(Log::new(Level::Notice, "Uploading kukla")));
        Ok(Self { connection: transport.connect(host, uploading)?, watch })
    }

    /// Begins the host's run, and gives the facts that it finds with these plugins.
    pub fn begin(&mut self, request: &Request, plugins: &Contents) -> Result<Value> {
        unless_gone(protocol::send(&mut self.connection.input, &(request, &plugins.listing)))?;
        match self.answer(plugins)? {
            Reply::Facts(facts) if facts.as_hash().is_some() => Ok(facts),
            _ => bail!("the host sent no facts"),
        }
    }

    pub fn apply(mut self, catalog: Catalog, contents: &Contents) -> Result<Tally> {
        let bundle = Bundle { catalog, listing: contents.listing.clone() };
        unless_gone(protocol::send(&mut self.connection.input, &bundle))?;
        let Reply::Done(tally) = self.answer(contents)? else { bail!("the host sent no result") };
        let (_, said) = self.connection.process.end();
        for line in said.lines() {
            (self.watch)(Event::Log(Log::new(Level::Warning, line)));
        }
        Ok(tally)
    }

    /// Passes on events and sends files until the host has an answer.
    fn answer(&mut self, contents: &Contents) -> Result<Reply> {
        let answer = self.wait_for_answer(contents);
        if answer.as_ref().is_err_and(|error| error.downcast_ref().is_some_and(is_silence)) {
            self.connection.process.kill()?;
        }
        answer
    }

    fn wait_for_answer(&mut self, contents: &Contents) -> Result<Reply> {
        loop {
            match protocol::receive(&mut self.connection.output)? {
                Some(Reply::Alive) => {}
                Some(Reply::Event(event)) => (self.watch)(event),
                Some(Reply::Missing(blobs)) => unless_gone(self.upload(&blobs, contents))?,
                Some(Reply::Failed(reason)) => bail!(reason),
                Some(answer) => return Ok(answer),
                None => bail!("the connection ended during the run: {}", self.connection.process.end().1),
            }
        }
    }

    fn upload(&mut self, blobs: &[Blob], contents: &Contents) -> Result<()> {
        (self.watch)(Event::Log(Log::new(Level::Info, format!("Files to send: {}", blobs.len()))));
        for blob in blobs {
            let sent = io::copy(&mut contents.open(blob)?.take(blob.size), &mut self.connection.input)?;
            ensure!(sent == blob.size, "a file changed while it was being sent");
        }
        Ok(())
    }
}
