//! Says what a store's error means and what to do. A store's answer can quote keys and signatures, so it is never shown.

use std::error::Error as _;
use std::io;
use std::sync::LazyLock;

use aws_credential_types::provider::error::CredentialsError;
use object_store::Error;
use regex::Regex;

use super::cloud::Cloud;
use crate::patterns::constant;
use crate::secrets::Scrubber;

/// object_store keeps an answer's status and body private, and gives them only as text.
static STATUS: LazyLock<Regex> = LazyLock::new(|| constant(r"status code: (\d{3})"));
static CODE: LazyLock<Regex> = LazyLock::new(|| constant(r"<Code>(\w+)</Code>"));
static REGION: LazyLock<Regex> = LazyLock::new(|| constant(r"(?:<Region>|expecting (?:'|&#39;|&apos;))([a-z0-9-]+)"));
static SERVER: LazyLock<Regex> = LazyLock::new(|| constant(r"Error performing \w+ https?://(?:[^/\s]*@)?([^/\s?]+)"));

fn capture<'a>(pattern: &Regex, text: &'a str) -> Option<&'a str> {
    Some(pattern.captures(text)?.get(1)?.as_str())
}

/// Whether the server answered, and said no.
pub(super) fn is_refusal(error: &Error) -> bool {
    capture(&STATUS, &error.to_string()).is_some_and(|status| status.starts_with('4'))
}

pub(super) fn is_broken_page(error: &Error) -> bool {
    error.to_string().contains("list response body")
}

pub(super) fn explain(cloud: Cloud, error: &Error) -> io::Error {
    let text = error.to_string();
    let (status, code) = (capture(&STATUS, &text), capture(&CODE, &text));
    let answer = code.map(str::to_owned).or(status.map(|status| format!("HTTP {status}"))).unwrap_or_default();
    let causes = || std::iter::successors(error.source(), |&cause| cause.source());
    let cause = causes().last().map_or(text.clone(), ToString::to_string);
    let cause = Scrubber::default().scrub(cause.lines().next().unwrap_or_default()).into_owned();
    let (log_in, server) = (cloud.how_to_log_in(), capture(&SERVER, &text));
    let is_elsewhere = matches!(code, Some("AuthorizationHeaderMalformed" | "IllegalLocationConstraintException"))
        || text.contains("redirect without LOCATION");
    io::Error::other(match (status, causes().find_map(|cause| cause.downcast_ref())) {
        (_, Some(CredentialsError::CredentialsNotLoaded(_))) => format!("no AWS credentials were found. {log_in}"),
        (_, Some(_)) => format!("the AWS credentials could not be loaded ({cause}). {log_in}"),
        _ if is_elsewhere && cloud == Cloud::Aws => match capture(&REGION, &text) {
            Some(region) => format!("the bucket is in another region. Set AWS_REGION={region}"),
            None => "the bucket is in another region. Set AWS_REGION to it; \
                     `aws s3api get-bucket-location --bucket NAME` tells which"
                .to_owned(),
        },
        _ if matches!(code, Some("NoSuchBucket" | "ContainerNotFound")) => {
            format!("there is no such bucket ({answer}). Check its name, and the account or endpoint in use")
        }
        _ if code == Some("InvalidObjectState") || code == Some("BlobArchived") => {
            format!("the object is archived ({answer}). Restore it first")
        }
        _ if matches!(code, Some("ExpiredToken" | "InvalidToken")) || matches!(status, Some("401" | "403")) => {
            format!("access is denied ({answer}). {log_in}")
        }
        (Some("404"), _) => return io::Error::new(io::ErrorKind::NotFound, "the object is no longer there"),
        (Some("412"), _) => "the object changed while it was being read. Run the command again".to_owned(),
        (Some(_), _) => format!("the store answers {answer}"),
        _ if cloud == Cloud::Google && text.contains("unknown variant") => {
            "federated and impersonated credentials are not read. Set GOOGLE_BEARER_TOKEN=$(gcloud auth print-access-token)".to_owned()
        }
        _ if cause.contains("InvalidContentType") => "the endpoint does not speak HTTPS. Start it with http://".to_owned(),
        _ if text.contains("token request") => format!("no credentials were found ({cause}). {log_in}"),
        _ => match server {
            Some(server) => {
                format!("no answer from {server} ({cause}). Check the network, the region and any endpoint setting")
            }
            None => cause,
        },
    })
}
