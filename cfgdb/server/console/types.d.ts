// The shapes that the modules share. Those of the server's answers are described in docs/http.md.

type Value = string | number | boolean | null;
type Row = Record<string, any>;
type Child = Node | string | false | null | undefined | Child[];

interface Statement {
  query: string;
  params?: Record<string, unknown>;
  /** For a statement without IN. */
  collection?: string;
}

interface Answer {
  columns: string[];
  rows: Row[];
  stats: { elapsed_ms: number; notes: string[]; pictures?: string[]; [name: string]: any };
}

interface LoadReport {
  collection: string;
  loaded: number;
  rejected: { position: number; reason: string }[];
  notes: string[];
  preview: Row[];
}

interface Problem {
  code: string;
  message: string;
  line?: number | null;
  column?: number | null;
}

interface Progress {
  stage: string | null;
  done: number;
  total: number | null;
}

/** How a caller follows a request, and leaves it. */
interface Watch {
  signal?: AbortSignal;
  onProgress?: (progress: Progress) => void;
}

interface Collection {
  name: string;
  graphs: number;
  properties: string[];
  options: Record<string, boolean>;
  index_version: number | null;
  /** The labels, commonest first. There are none if the label is a quantity. */
  classes: { label: Value; graphs: number }[];
  labelled: boolean;
  /** The first graph's id, smiles, label and properties. */
  sample: Row | undefined;
  molecules: boolean;
}

/** A view's name and its settings: all that an address holds. */
interface Address {
  view: string;
  /** The open collection. */
  in?: string;
  [setting: string]: string | undefined;
}

/** What a view is given. The signal fires when the user leaves it. */
interface Visit<Open = Collection> {
  address: Address;
  collection: Open;
  signal: AbortSignal;
}
