//! The worker protocol, for the shim that owns the process.

use js_sys::{Error, Function};
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::host::worker::{WorkerJob, WorkerOutcome};
use crate::plan::tools::{Lookup, Place};
use crate::plan::worker::Worker;
use crate::worker::protocol::{Exit, Launch, LaunchContext, Protocol, ProtocolOutput};
use crate::worker::sign_in::{SignInCheck, SignInSources};
use crate::worker::{self, claude, lines, mcp, mentions};

#[wasm_bindgen]
pub struct WorkerProtocol {
    protocol: Box<dyn Protocol>,
    launch: Launch,
}

#[wasm_bindgen]
impl WorkerProtocol {
    /// `real_path` follows links. It gives null if nothing is there, and throws if it cannot tell.
    #[wasm_bindgen(constructor)]
    pub fn new(
        job: Ts<WorkerJob>,
        context: Ts<LaunchContext>,
        #[wasm_bindgen(unchecked_param_type = "(path: string) => string | null")] real_path: Function,
    ) -> Result<WorkerProtocol, JsValue> {
        let (job, context) = (job.to_rust().map_err(JsError::from)?, context.to_rust().map_err(JsError::from)?);
        let (protocol, launch) = worker::start(&job, &context, look_up(real_path)).map_err(|it| Error::new(&it))?;
        Ok(Self { protocol, launch })
    }

    pub fn launch(&self) -> Result<Ts<Launch>, JsError> {
        Ok(self.launch.into_ts()?)
    }

    pub fn read(&mut self, bytes: &[u8]) -> Result<Ts<ProtocolOutput>, JsError> {
        Ok(self.protocol.read(bytes).into_ts()?)
    }

    /// `command` is JSON.
    pub fn tell(&mut self, command: &str) -> Result<Ts<ProtocolOutput>, JsError> {
        Ok(self.protocol.tell(&lines::parse(command.into()).unwrap_or_default()).into_ts()?)
    }

    pub fn finish(&mut self, exit: Ts<Exit>) -> Result<Ts<WorkerOutcome>, JsError> {
        Ok(self.protocol.finish(&exit.to_rust()?).into_ts()?)
    }
}

fn look_up(real_path: Function) -> Box<dyn Fn(&str) -> Lookup> {
    Box::new(move |path| match real_path.call1(&JsValue::NULL, &JsValue::from_str(path)) {
        Ok(real) => real.as_string().map_or(Lookup::Absent, Lookup::Found),
        Err(_) => Lookup::Unknown,
    })
}

#[wasm_bindgen(js_name = signInCheck)]
pub fn sign_in_check(
    worker: Ts<Worker>,
    sources: Ts<SignInSources>,
    private_dir: &str,
) -> Result<Ts<SignInCheck>, JsError> {
    let check = worker::sign_in_check(worker.to_rust()?, &sources.to_rust()?, private_dir);
    Ok(check.map_err(|refusal| JsError::new(&refusal))?.into_ts()?)
}

/// All three are JSON.
#[wasm_bindgen(js_name = expandMcpServers)]
pub fn expand_mcp_servers(definitions: &str, env: &str) -> Result<String, JsError> {
    let expanded = mcp::expand(serde_json::from_str(definitions)?, &serde_json::from_str(env)?);
    Ok(expanded.map_err(|refusal| JsError::new(&refusal))?.to_string())
}

/// `read` gives a file's text, or null if no file is there. It throws for one that cannot be read as text.
#[wasm_bindgen(js_name = attachFiles)]
pub fn attach_files(
    job: Ts<WorkerJob>,
    context: Ts<LaunchContext>,
    elsewhere: Vec<String>,
    #[wasm_bindgen(unchecked_param_type = "(path: string) => string | null")] real_path: Function,
    #[wasm_bindgen(unchecked_param_type = "(path: string) => string | null")] read: Function,
) -> Result<Ts<WorkerJob>, JsError> {
    let context = context.to_rust()?;
    let place = Place { cwd: context.cwd.clone(), home: context.home.clone(), look_up: look_up(real_path) };
    let read = |path: &str| match read.call1(&JsValue::NULL, &JsValue::from_str(path)) {
        Ok(text) => Ok(text.as_string()),
        Err(error) => Err(error.unchecked_into::<Error>().message().into()),
    };
    let job = mentions::attach(job.to_rust()?, &context, &place, &elsewhere, &read);
    Ok(job.map_err(|refusal| JsError::new(&refusal))?.into_ts()?)
}

/// Gives JSON: the next state, how many UTF-16 units at the end of `text` to give again, and `[field, code]` pairs.
#[wasm_bindgen(js_name = readCode)]
pub fn read_code(state: u32, text: &str) -> String {
    let claude::code::Progress { state, pieces, rest } = claude::code::read(state, text);
    let mut json = format!("[{state},{}", rest.encode_utf16().count());
    pieces.into_iter().for_each(|(field, code)| json.extend([",[\"", field, "\",\"", code, "\"]"]));
    json + "]"
}
