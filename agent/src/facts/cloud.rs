//! The metadata of EC2, Azure and Compute Engine. A service is asked only where the firmware names its cloud.

use std::time::Duration;

use anyhow::{Result, ensure};
use kukla_model::Value;
use reqwest::blocking::{Client, RequestBuilder};

use super::tree::Tree;

pub(super) const METADATA_SERVICE: &str = "http://169.254.169.254";
const AZURE_ASSET_TAG: &str = "7783-7084-3265-9085-8269-3286-77";
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DEPTH: usize = 12;

/// The service is left alone if none of its facts is wanted.
pub(super) fn add(facts: &mut Tree, service: &str, is_wanted: &dyn Fn(&str) -> bool) {
    let is_amazon = facts.text("dmi.manufacturer") == "Amazon EC2" || facts.text("dmi.bios.version").contains("amazon");
    let (provider, names, ask): (_, _, fn(&Service, &mut Tree) -> Result<()>) = if is_amazon {
        (Some("aws"), "ec2_metadata ec2_userdata", Service::ec2)
    } else if facts.text("dmi.product.name").starts_with("OpenStack") {
        (None, "ec2_metadata ec2_userdata", Service::ec2)
    } else if facts.text("dmi.chassis.asset_tag") == AZURE_ASSET_TAG {
        (Some("azure"), "az_metadata", Service::azure)
    } else if facts.text("dmi.product.name") == "Google Compute Engine" {
        (Some("gce"), "gce", Service::google)
    } else {
        return;
    };
    if !names.split(' ').any(is_wanted) {
        return facts.set("cloud.provider", provider);
    }
    match Service::new(service).and_then(|service| ask(&service, facts)) {
        Ok(()) => facts.set("cloud.provider", provider),
        Err(error) => tracing::warn!("Could not read this cloud's metadata: {error:#}"),
    }
}

struct Service {
    address: String,
    client: Client,
}

impl Service {
    fn new(address: &str) -> Result<Self> {
        let builder = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).tls_certs_only([]);
        Ok(Self { address: address.into(), client: builder.timeout(TIMEOUT).build()? })
    }

    fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(format!("{}/{path}", self.address))
    }

    fn ec2(&self, facts: &mut Tree) -> Result<()> {
        let request = self.client.put(format!("{}/latest/api/token", self.address));
        // Without a token, the first version of the service may still answer.
        let token = text(request.header("X-aws-ec2-metadata-token-ttl-seconds", "100")).ok();
        let fetch = |path: &str| {
            text(token.iter().fold(self.get(path), |request, token| request.header("X-aws-ec2-metadata-token", token)))
        };
        facts.set("ec2_metadata", ec2_folder(&fetch, "latest/meta-data/")?);
        facts.set("ec2_userdata", fetch("latest/user-data/").ok().filter(|data| !data.is_empty()));
        Ok(())
    }

    fn azure(&self, facts: &mut Tree) -> Result<()> {
        let answer = text(self.get("metadata/instance?api-version=2020-09-01").header("Metadata", "true"))?;
        facts.set("az_metadata", serde_json::from_str::<Value>(&answer)?);
        Ok(())
    }

    fn google(&self, facts: &mut Tree) -> Result<()> {
        let answer = text(self.get("computeMetadata/v1/?recursive=true&alt=json").header("Metadata-Flavor", "Google"))?;
        let mut data: serde_json::Value = serde_json::from_str(&answer)?;
        for key in ["image", "machineType", "zone", "networkInterfaces/0/network"] {
            if let Some(serde_json::Value::String(path)) = data.pointer_mut(&format!("/instance/{key}")) {
                *path = path.rsplit('/').next().unwrap_or_default().into();
            }
        }
        facts.set("gce", serde_json::from_value::<Value>(data)?);
        Ok(())
    }
}

fn text(request: RequestBuilder) -> Result<String> {
    Ok(request.send()?.error_for_status()?.text()?.trim().into())
}

fn ec2_folder(fetch: &impl Fn(&str) -> Result<String>, path: &str) -> Result<Tree> {
    ensure!(path.matches('/').count() <= MAX_DEPTH, "{path} is more than {MAX_DEPTH} folders deep");
    let mut entries = Tree::default();
    // Credentials are secrets, and facts are stored.
    for line in fetch(path)?.lines().filter(|line| !line.starts_with("security-credentials")) {
        let numbered = line.split_once('=').map(|(number, _)| number).filter(|number| number.parse::<u32>().is_ok());
        match numbered.or(line.strip_suffix('/')) {
            Some(folder) => entries.insert(folder, ec2_folder(fetch, &format!("{path}{folder}/")).unwrap_or_default()),
            None => entries.insert(line, fetch(&format!("{path}{line}")).unwrap_or_default()),
        }
    }
    Ok(entries)
}
