// Sends a file to server/uploads.py, and shows how far it has got.
//
// The tab keeps the first secret that a page gave it, and tells it to each later page. A report
// can be lost with the connection, so it is repeated until the server echoes its number.

const STALL_MS = 25_000;
const REPEAT_MS = 2_000;
const TRIES = 5;
const STORED_AS = "floatviz-upload-secret-1";
const LOST = "The connection was lost before the file arrived. Choose it again when you are back online.";

const boxes = new WeakMap();

export default function ({ data, parentElement, setStateValue }) {
  if (!boxes.has(parentElement)) boxes.set(parentElement, new Box(parentElement));
  boxes.get(parentElement).update(data, setStateValue);
}

function secretOfTab(offered) {
  window.floatvizSecret ??= offered;
  try {
    window.floatvizSecret = sessionStorage[STORED_AS] ??= window.floatvizSecret;
  } catch {
    // Storage is blocked, so the file lasts only until a reload.
  }
  return window.floatvizSecret;
}

class Box {
  constructor(parent) {
    this.root = parent.appendChild(document.createElement("div"));
    this.root.className = "upload-box";
    this.root.innerHTML = `
      <label><input type="file"><span></span></label>
      <progress aria-label="Upload" hidden></progress>
      <p class="note" role="status"></p>
      <p class="problem" role="alert" hidden></p>`;
    [this.label, this.bar, this.note, this.problem] = this.root.children;
    const input = this.label.firstChild;
    input.onchange = () => {
      this.choose([...input.files]);
      input.value = ""; // so that the same file can be chosen again
    };
    this.root.ondragover = this.root.ondragleave = this.root.ondrop = (event) => {
      event.preventDefault();
      this.root.classList.toggle("under-file", event.type === "dragover");
      if (event.type === "drop") this.choose([...event.dataTransfer.files]);
    };
  }

  update(data, setStateValue) {
    Object.assign(this, { data, setStateValue, secret: secretOfTab(data.secret) });
    if (data.heard === this.unheard) this.unheard = undefined;
    if (data.secret !== this.secret && !this.unheard) this.report();
    this.root.classList.toggle("empty", data.isEmpty);
    this.root.classList.toggle("looking", data.secret !== this.secret);
    this.label.lastChild.textContent = data.label;
    this.label.title = data.terms;
    if (!this.sending) this.note.textContent = data.note;
  }

  report() {
    clearTimeout(this.repeater);
    this.unheard = Date.now();
    this.setStateValue("report", { secret: this.secret, number: this.unheard });
    const repeat = (wait) => {
      this.repeater = setTimeout(() => {
        if (!this.unheard || !this.root.isConnected) return;
        this.setStateValue("report", { secret: this.secret, number: this.unheard, wait });
        repeat(wait + REPEAT_MS);
      }, wait);
    };
    repeat(REPEAT_MS);
  }

  async choose(files) {
    const [file] = files;
    if (!file) return;
    if (files.length > 1) return this.refuse("Drop one file at a time.");
    if (file.size > this.data.maxBytes) return this.refuse(`“${file.name}” is too large. ${this.data.tooLarge}`);
    this.sending = file;
    this.request?.abort();
    this.refuse("");
    this.bar.hidden = false;
    const refusal = await this.deliver(file);
    if (this.sending !== file) return;
    this.sending = null;
    this.bar.hidden = true;
    this.note.textContent = this.data.note;
    if (refusal) this.refuse(refusal);
    else this.report();
  }

  // The reason why the file did not arrive, or nothing if it did.
  async deliver(file) {
    for (let tries = 1; this.sending === file; tries++) {
      const { status, response } = await this.send(file);
      if (status === 204) return "";
      const mayPass = [0, 403, 408, 502, 503, 504].includes(status);
      if (!mayPass || tries === TRIES) {
        return response?.message ?? (mayPass ? LOST : `The server's host did not let the file through (error ${status}).`);
      }
      if (this.sending !== file) return "";
      if (status === 403) this.report(); // a server that has restarted has yet to hear the secret
      this.note.textContent = "The connection dropped. Trying again…";
      await new Promise((resume) => setTimeout(resume, tries * REPEAT_MS));
    }
  }

  send(file) {
    const request = (this.request = new XMLHttpRequest()); // fetch tells no progress
    let watchdog;
    const show = (share) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => request.abort(), STALL_MS);
      this.bar.value = share;
      this.note.textContent = `Sending ${file.name}…`;
    };
    request.open("PUT", "upload"); // relative, so that it works under a base path
    request.responseType = "json";
    request.setRequestHeader("Floatviz-Secret", this.secret);
    request.setRequestHeader("Floatviz-Slot", this.data.slot);
    request.setRequestHeader("Floatviz-Name", encodeURIComponent(file.name));
    request.upload.onprogress = (event) => show(event.loaded / (event.total || 1));
    show(0);
    return new Promise((ended) => {
      request.onloadend = () => {
        clearTimeout(watchdog);
        ended(request);
      };
      request.send(file);
    });
  }

  refuse(message) {
    this.problem.textContent = message;
    this.problem.hidden = !message;
  }
}
