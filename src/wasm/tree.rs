//! JS values to the spanned tree and back.

use js_sys::{Array, Date, Object, Reflect};
use wasm_bindgen::prelude::*;

use crate::limits;
use crate::syntax::scalar::{self, Kind};
use crate::syntax::tree::{Entry, Node, Value};

/// The values that js-yaml gives.
pub fn to_js(node: &Node) -> JsValue {
    match &node.value {
        Value::Scalar(_, Kind::Null) | Value::Foreign(_) | Value::Unread => JsValue::NULL,
        Value::Scalar(_, Kind::Bool(flag)) => (*flag).into(),
        Value::Scalar(_, Kind::Number(number)) => (*number).into(),
        Value::Scalar(text, Kind::Text) => JsValue::from_str(text),
        Value::Scalar(text, Kind::Date) => scalar::timestamp(text).map_or(JsValue::NULL, |time| {
            Date::new(&(Date::utc(time.year, time.month - 1.0) + time.milliseconds).into()).into()
        }),
        Value::List(items) => list(items),
        Value::Map(entries) => object(&mut entries.iter().map(|entry| (&*entry.key, to_js(&entry.node)))),
    }
}

pub fn list(nodes: &[Node]) -> JsValue {
    nodes.iter().map(to_js).collect::<Array>().into()
}

/// Unlike assignment, this makes `__proto__` an ordinary key.
pub fn object(fields: &mut dyn Iterator<Item = (&str, JsValue)>) -> JsValue {
    let pairs: Array = fields.map(|(key, value)| Array::of2(&JsValue::from_str(key), &value)).collect();
    Object::from_entries(&pairs).map_or(JsValue::NULL, JsValue::from)
}

/// Reads any value. A field that is undefined is left out, and what is not data becomes [`Value::Foreign`].
pub fn from_js(value: &JsValue) -> Result<Node<'static>, String> {
    Import { subject: "the loop", most_nodes: limits::ALIAS_NODES, ancestors: Vec::new(), nodes: 0 }.node(value)
}

/// As [`from_js`], for data that is to be written to a file. Each value takes at least a byte there.
pub fn data_from_js(value: &JsValue) -> Result<Node<'static>, String> {
    Import { subject: "the data", most_nodes: limits::FILE_BYTES, ancestors: Vec::new(), nodes: 0 }.node(value)
}

struct Import {
    /// What an error calls the value.
    subject: &'static str,
    most_nodes: usize,
    ancestors: Vec<JsValue>,
    nodes: usize,
}

impl Import {
    fn node(&mut self, value: &JsValue) -> Result<Node<'static>, String> {
        self.nodes += 1;
        if self.nodes > self.most_nodes {
            return Err(format!("{} is past the limit of {} values", self.subject, self.most_nodes));
        }
        Ok(Node::detached(if let Some(text) = value.as_string() {
            Value::Scalar(text.into(), Kind::Text)
        } else if let Some(number) = value.as_f64() {
            Value::number(number)
        } else if let Some(flag) = value.as_bool() {
            Value::flag(flag)
        } else if value.is_null_or_undefined() {
            Value::Scalar("".into(), Kind::Null)
        } else if !value.is_object() {
            Value::Foreign(if value.is_function() { "a function" } else { "a symbol or a BigInt" })
        } else if let Some(date) = value.dyn_ref::<Date>() {
            let text = JsValue::from(date.to_json()).as_string().unwrap_or_default();
            Value::Scalar(text.trim_end_matches("T00:00:00.000Z").to_owned().into(), Kind::Date)
        } else if self.ancestors.contains(value) {
            Value::Foreign("an object that contains itself")
        } else if self.ancestors.len() > limits::YAML_DEPTH + ["schema", "steps"].len() {
            return Err(format!("{} is nested past the limit of {} levels", self.subject, limits::YAML_DEPTH));
        } else {
            self.ancestors.push(value.clone());
            let collection = self.collection(value)?;
            self.ancestors.pop();
            collection
        }))
    }

    fn collection(&mut self, value: &JsValue) -> Result<Value<'static>, String> {
        let subject = self.subject;
        let unreadable = |_| format!("{subject} holds a property that throws when read");
        if let Some(array) = value.dyn_ref::<Array>() {
            let mut items = Vec::new();
            for index in 0..array.length() {
                items.push(self.node(&Reflect::get_u32(value, index).map_err(unreadable)?)?);
            }
            return Ok(Value::List(items.into()));
        }
        let mut entries = Vec::new();
        for key in Reflect::own_keys(value).map_err(unreadable)? {
            let field = Reflect::get(value, &key).map_err(unreadable)?;
            if let Some(key) = key.as_string().filter(|_| !field.is_undefined()) {
                entries.push(Entry::detached(key.into(), self.node(&field)?));
            }
        }
        Ok(Value::Map(entries.into()))
    }
}
