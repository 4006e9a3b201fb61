// Counts the runs that the page asks Streamlit for, and those that have been answered, so that a
// test can wait for the answer to what it did, however long the server takes to begin.
(() => {
  // From Streamlit's BackMsg.proto, ClientState.proto and ForwardMsg.proto.
  const [RERUN_SCRIPT, IS_AUTO_RERUN, NEW_SESSION, SCRIPT_FINISHED] = [11, 6, 4, 6];
  const FINISHED_EARLY_FOR_RERUN = 2;
  // Streamlit gathers elements for 10 ms before it draws them.
  const GATHERING_MS = 15;

  // A protocol buffer's fields by number. Those read here hold only integers and strings of bytes.
  function fieldsOf(bytes) {
    const fields = {};
    let at = 0;
    const integer = () => (bytes[at] < 128 ? bytes[at++] : bytes[at++] - 128 + 128 * integer());
    while (at < bytes.length) {
      const [tag, value] = [integer(), integer()];
      fields[tag >> 3] = tag & 7 ? bytes.subarray(at, (at += value)) : value;
    }
    return fields;
  }

  const runs = (window.runs = { asked: 0, begun: 0, answered: 0 });

  window.WebSocket = class extends WebSocket {
    constructor(url, protocols) {
      super(url, protocols);
      if (!String(url).endsWith("_stcore/stream")) return;
      // On reconnecting, Streamlit names the session that it had among the socket's protocols.
      [window.socket, window.lastSession] = [this, protocols[2]];
      this.addEventListener("message", ({ data }) => {
        const [fields, { begun }] = [fieldsOf(new Uint8Array(data)), runs];
        if (NEW_SESSION in fields) runs.begun = runs.asked;
        if (SCRIPT_FINISHED in fields && fields[SCRIPT_FINISHED] !== FINISHED_EARLY_FOR_RERUN) {
          setTimeout(() => requestAnimationFrame(() => (runs.answered = begun)), GATHERING_MS);
        }
      });
    }

    send(data) {
      const request = this === window.socket && fieldsOf(data)[RERUN_SCRIPT];
      // A progress bar asks by itself, and gets no answer once it is gone.
      if (request && !fieldsOf(request)[IS_AUTO_RERUN]) runs.asked++;
      super.send(data);
    }
  };
})();
