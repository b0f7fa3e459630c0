//! SQL plans. Adaptive execution replaces a plan many times, so only the last one is ever decoded.

use std::borrow::Cow;
use std::fmt;

use compact_str::CompactString;
use schemars::JsonSchema;
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

/// The deepest plan that is read, in nodes.
pub const MAX_PLAN_DEPTH: usize = 2000;

/// JSON that starts with a plan.
#[derive(Clone, Debug)]
pub struct EncodedPlan(pub(in crate::eventlog) Box<[u8]>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanError {
    TooDeep,
    Unreadable,
}

#[derive(Debug, Default)]
pub struct PlanNode {
    /// A position in the plan, always before this node's own.
    pub parent: Option<usize>,
    pub name: CompactString,
    pub description: String,
    /// Where a file scan reads.
    pub location: Option<String>,
    pub metrics: Vec<PlanMetric>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PlanMetric {
    pub name: CompactString,
    pub accumulator_id: u64,
    #[serde(default)]
    pub metric_type: MetricType,
}

/// How the value of a SQL metric is to be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum MetricType {
    /// A count.
    #[default]
    Sum,
    /// Bytes.
    Size,
    /// Milliseconds.
    Timing,
    /// Nanoseconds.
    NsTiming,
    /// An average or a connector's own kind, whose total means nothing.
    #[serde(other)]
    Other,
}

impl EncodedPlan {
    pub fn new(json: &[u8]) -> Self {
        Self(json.into())
    }

    /// The nodes, each before its children.
    pub fn decode(&self) -> Result<Vec<PlanNode>, PlanError> {
        let text = crate::eventlog::json::text(&self.0);
        let mut json = serde_json::Deserializer::from_str(&text);
        json.disable_recursion_limit();
        let mut tree = Tree { nodes: Vec::new(), too_deep: false };
        match (NodeSeed { tree: &mut tree, parent: None, depth: 1 }).deserialize(&mut json) {
            Ok(()) => Ok(tree.nodes),
            Err(_) if tree.too_deep => Err(PlanError::TooDeep),
            Err(_) => Err(PlanError::Unreadable),
        }
    }
}

/// A flat list, so that no later step recurses as deep as the plan.
struct Tree {
    nodes: Vec<PlanNode>,
    too_deep: bool,
}

/// Reads one node or, as a visitor of a sequence, a list of siblings.
struct NodeSeed<'a> {
    tree: &'a mut Tree,
    parent: Option<usize>,
    depth: usize,
}

#[derive(Deserialize)]
struct Field<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "Location")]
    location: Option<String>,
}

impl<'de> DeserializeSeed<'de> for NodeSeed<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        stacker::maybe_grow(64 << 10, 1 << 20, || json.deserialize_any(self))
    }
}

impl<'de> Visitor<'de> for NodeSeed<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a plan node")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut siblings: A) -> Result<(), A::Error> {
        while siblings.next_element_seed(OneNode(NodeSeed { tree: self.tree, ..self }))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        if self.depth > MAX_PLAN_DEPTH {
            self.tree.too_deep = true;
            return Err(A::Error::custom("too deep"));
        }
        let (position, mut node) = (self.tree.nodes.len(), PlanNode { parent: self.parent, ..PlanNode::default() });
        self.tree.nodes.push(PlanNode::default());
        while let Some(Field(field)) = fields.next_key()? {
            match &*field {
                "nodeName" => node.name = fields.next_value()?,
                "simpleString" => node.description = fields.next_value()?,
                "metadata" => node.location = fields.next_value::<Option<Metadata>>()?.and_then(|data| data.location),
                "metrics" => node.metrics = fields.next_value()?,
                "children" => {
                    fields.next_value_seed(NodeSeed {
                        tree: self.tree,
                        parent: Some(position),
                        depth: self.depth + 1,
                    })?;
                }
                _ => {
                    fields.next_value::<IgnoredAny>()?;
                }
            }
        }
        self.tree.nodes[position] = node;
        Ok(())
    }
}

/// Refuses a list inside a list, which could otherwise nest past the depth limit.
struct OneNode<'a>(NodeSeed<'a>);

impl<'de> DeserializeSeed<'de> for OneNode<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_map(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(depth: usize) -> EncodedPlan {
        EncodedPlan::new((r#"{"nodeName":"Project","children":["#.repeat(depth) + &"]}".repeat(depth)).as_bytes())
    }

    #[test]
    fn the_depth_limit_is_exact() {
        let nodes = chain(MAX_PLAN_DEPTH).decode().unwrap();
        assert_eq!(nodes.last().unwrap().parent, Some(MAX_PLAN_DEPTH - 2));
        assert_eq!(chain(MAX_PLAN_DEPTH + 1).decode().unwrap_err(), PlanError::TooDeep);
    }

    #[test]
    fn nested_lists_are_unreadable() {
        assert_eq!(EncodedPlan::new("[".repeat(100_000).as_bytes()).decode().unwrap_err(), PlanError::Unreadable);
    }
}
