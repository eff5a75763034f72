// The public HTTP API, as docs/http.md describes it. No other module talks to the server.

import { parseJson } from "./json.js";
import { askForKey, authorization } from "./key.js";

const JSON_LINES = "application/x-ndjson";
const POLL_MS = 300;

export class ApiError extends Error {
  /** @param {Problem} problem */
  constructor({ code, message, line, column }) {
    super(message);
    this.code = code;
    this.line = line;
    this.column = column;
  }
}

/**
 * Runs a statement that the server refuses if it would write. Whatever an address can cause
 * goes through here.
 * @param {Statement} statement
 * @param {Watch} [watch]
 * @returns {Promise<Answer>}
 */
export function read(statement, watch) {
  return request("v1/query", { ...statement, read_only: true }, watch);
}

/**
 * Runs any statement. Only a click or a key press may lead here, or to `start`.
 * @param {Statement} statement
 * @param {Watch} [watch]
 * @returns {Promise<Answer>}
 */
export function execute(statement, watch) {
  return request("v1/query", statement, watch);
}

/**
 * Starts a job that goes on if the user leaves.
 * @param {Statement} statement
 * @returns {Promise<{id: string}>}
 */
export function start(statement) {
  return request("v1/query", { ...statement, background: true });
}

/** @param {string} id */
export function cancel(id) {
  return execute({ query: "CANCEL JOB $id", params: { id } });
}

/**
 * The answer of a background job, once it has ended.
 * @param {string} id
 * @param {Watch} watch
 */
export async function follow(id, { signal, onProgress }) {
  for (;;) {
    const job = await request(`v1/jobs/${encodeURIComponent(id)}`, undefined, { signal });
    if (job.error) throw new ApiError(job.error);
    if (job.state === "done") return job.answer;
    onProgress?.(job);
    await new Promise((resume) => setTimeout(resume, POLL_MS));
  }
}

/**
 * Sends a file with XMLHttpRequest, since fetch does not tell how much has gone.
 * @param {File} file
 * @param {Record<string, string>} options
 * @param {Watch} watch
 * @returns {Promise<any>} A load's report, or its job if the options ask for the background.
 */
export async function upload(file, options, { signal, onProgress }) {
  // A browser tells of an unreadable file as it does of a lost server, so that is ruled out first.
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      const message = `${file.name} cannot be read. Zip it if it is a folder, or choose it again if it has changed.`;
      throw new ApiError({ code: "invalid_file", message });
    });
  const form = new FormData();
  form.set("file", file);
  for (const [name, value] of Object.entries(options)) if (value) form.set(name, value);
  const sending = new XMLHttpRequest();
  sending.open("POST", "v1/files");
  for (const header of Object.entries(authorization())) sending.setRequestHeader(...header);
  sending.upload.onprogress = ({ loaded, total }) =>
    onProgress?.(
      loaded < total
        ? { stage: "Sending bytes", done: loaded, total }
        : { stage: "Reading the file", done: 0, total: null },
    );
  signal?.throwIfAborted();
  signal?.addEventListener("abort", () => sending.abort());
  await new Promise((resume) => {
    sending.onloadend = resume;
    sending.send(form);
  });
  signal?.throwIfAborted();
  if (sending.getResponseHeader("Content-Type") !== "application/json") throw unreachable();
  const body = parseJson(sending.responseText);
  if (sending.status >= 400) throw new ApiError(body.error);
  return body;
}

/**
 * @param {string} path Relative, so that the console works under a proxy's prefix.
 * @param {object | undefined} body
 * @param {Watch} watch
 * @returns {Promise<any>}
 */
async function request(path, body, watch = {}) {
  let response, answer;
  try {
    response = await fetch(path, {
      method: body ? "POST" : "GET",
      headers: { "Content-Type": "application/json", Accept: JSON_LINES, ...authorization() },
      body: JSON.stringify(body),
      signal: watch.signal,
    });
    const inLines = response.headers.get("Content-Type") === JSON_LINES;
    answer = inLines ? await lastLine(response, watch) : parseJson(await response.text());
  } catch {
    watch.signal?.throwIfAborted();
    throw unreachable();
  }
  if (response.status === 401) {
    await askForKey();
    return request(path, body, watch);
  }
  // A job has an error of its own, which is not a failure of the request.
  if (answer.error && !answer.state) throw new ApiError(answer.error);
  return answer;
}

/**
 * Reports the lines of progress, and gives the answer that follows them.
 * @param {Response} response
 * @param {Watch} watch
 */
async function lastLine(response, { onProgress }) {
  const stream = /** @type {ReadableStream} */ (response.body);
  const reader = stream.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece; !(piece = await reader.read()).done;) {
    const lines = piece.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const message of lines.filter(Boolean).map(parseJson)) {
      if (!message.progress) return message;
      onProgress?.(message.progress);
    }
  }
  throw unreachable();
}

function unreachable() {
  const message = "No answer came from the server. Is cfgdb serve still running?";
  return new ApiError({ code: "unreachable", message });
}
