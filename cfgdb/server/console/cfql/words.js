// CFQL's vocabulary. A test holds the keywords to the grammar, and the fields to the engine.

/** @param {string} text */
const words = (text) => text.trim().split(/\s+/);

export const KEYWORDS = new Set(
  words(`
    AND AS ASC BETWEEN BY CANCEL COLLECTION COLLECTIONS CONCEPT CONCEPTS CONTAINS COUNTERFACTUAL
    CREATE DELETE DESC DROP EXACT EXISTS EXPLAIN EXPLAINER FALSE FROM FUNNEL GRAPH GROUP HAS IF IN
    INDEX INSERT INTO IS JOB JOBS LIKE LIMIT NOT NULL OF OFFSET ON OR ORDER PAIRS PLAN PROFILE RETURN
    RULES SCAN SELECT SET SHOW SIMILAR SMARTS SMILES TO TRAIN TRUE UPDATE UPSERT USING WHERE WITH
    WITHIN`),
);

export const FUNCTIONS = words("abs avg count max min sum");

export const STORED_FIELDS = words("id label smiles node_count edge_count");

export const COMPUTED_FIELDS = words(`
  graph properties embeddings concepts picture distance query change mapping edits edits_minimal
  concept_edits prediction probability cause subgraph evidence fidelity node_scores edge_scores
  overlap`);
