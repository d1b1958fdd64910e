//! The worker protocol, for the shim that owns the process.

use js_sys::{Error, Function};
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::worker::job::{Outcome, Worker, WorkerJob};
use crate::worker::process::{Conversation, Effects, Exit, Launch, Setting};
use crate::worker::tools::Lookup;
use crate::worker::{claude, codex, lines};

#[wasm_bindgen]
pub struct WorkerSession {
    session: Box<dyn Conversation>,
    launch: Launch,
}

#[wasm_bindgen]
impl WorkerSession {
    /// `real_path` follows links. It gives null if nothing is there, and throws if it cannot tell.
    #[wasm_bindgen(constructor)]
    pub fn new(
        job: Ts<WorkerJob>,
        setting: Ts<Setting>,
        #[wasm_bindgen(unchecked_param_type = "(path: string) => string | null")] real_path: Function,
    ) -> Result<WorkerSession, JsValue> {
        let look_up = move |path: &str| match real_path.call1(&JsValue::NULL, &JsValue::from_str(path)) {
            Ok(real) => real.as_string().map_or(Lookup::Absent, Lookup::Found),
            Err(_) => Lookup::Unknown,
        };
        let (job, setting) = (job.to_rust().map_err(JsError::from)?, setting.to_rust().map_err(JsError::from)?);
        let started = match job.worker {
            Worker::Codex => codex::Session::start(&job, &setting)
                .map(|(session, launch)| Self { session: Box::new(session), launch }),
            _ => claude::Session::start(&job, &setting, Box::new(look_up))
                .map(|(session, launch)| Self { session: Box::new(session), launch }),
        };
        Ok(started.map_err(|refusal| Error::new(&refusal))?)
    }

    pub fn launch(&self) -> Result<Ts<Launch>, JsError> {
        Ok(self.launch.into_ts()?)
    }

    pub fn read(&mut self, bytes: &[u8]) -> Result<Ts<Effects>, JsError> {
        Ok(self.session.read(bytes).into_ts()?)
    }

    /// `command` is JSON.
    pub fn tell(&mut self, command: &str) -> Result<Ts<Effects>, JsError> {
        Ok(self.session.tell(&lines::parse(command.into()).unwrap_or_default()).into_ts()?)
    }

    pub fn finish(&mut self, exit: Ts<Exit>) -> Result<Ts<Outcome>, JsError> {
        Ok(self.session.finish(&exit.to_rust()?).into_ts()?)
    }
}

/// Gives JSON: the next state, how many UTF-16 units at the end of `text` to give again, and `[field, code]` pairs.
#[wasm_bindgen(js_name = readCode)]
pub fn read_code(state: u32, text: &str) -> String {
    let claude::code::Progress { state, pieces, rest } = claude::code::read(state, text);
    let mut json = format!("[{state},{}", rest.encode_utf16().count());
    pieces.into_iter().for_each(|(field, code)| json.extend([",[\"", field, "\",\"", code, "\"]"]));
    json + "]"
}
