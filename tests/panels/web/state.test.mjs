import "./app.mjs";

import assert from "node:assert/strict";
import test from "node:test";

import { factLines, factsOf, withFacts } from "../../../panels/web/facts.js";
import { read, write } from "../../../panels/web/kept.js";
import { selectionIn, signatureOf, viewText } from "../../../panels/web/selection.js";
import {
  INITIAL,
  pickedKeys,
  withAuditOpen,
  withListing,
  withNewAuditOpen,
  withPicked,
} from "../../../panels/web/state.js";

/** Audits are given as "key version", and a higher version is newer. */
function listed(state, ...names) {
  const audits = names.map((name) => name.split(" ")).map(([key, version]) => ({ key, version, sequence: +version }));
  return withListing(state, { audits, stamp: "" });
}

function withOldOpen() {
  const state = listed(INITIAL, "old 1", "base 2", "new 3");
  return { ...withPicked(withAuditOpen(state, "old"), "baseline", ["base"]), known: state.audits };
}

test("the panel opens on the newest audit", () => {
  assert.equal(listed(INITIAL, "a 1", "b 3", "c 2").open.key, "b");
  assert.equal(listed(INITIAL).open, null);
});

test("the open audit and the baseline follow a rename, and then a rerun", () => {
  const renamed = listed(withOldOpen(), "first 1", "second 2", "new 3");
  const rerun = withNewAuditOpen(listed(renamed, "first 4", "second 5", "new 3"));

  assert.deepEqual(rerun.open, { key: "first", version: "4" });
  assert.deepEqual(pickedKeys(rerun, "baseline"), ["second"]);
  assert.equal(rerun.gone, null);
});

test("a renamed audit is not mistaken for a later one of its old name", () => {
  const state = listed(withOldOpen(), "kept 1", "old 4");

  assert.equal(state.open.key, "kept");
  assert.equal(withNewAuditOpen(state).open.key, "old");
});

test("a deleted audit drops out, and the panel says so if it was open", () => {
  const state = listed(withOldOpen(), "new 3");

  assert.deepEqual([state.open.key, state.gone, pickedKeys(state, "baseline")], ["new", "old", []]);
  assert.equal(pickedKeys(state, "candidate"), null);
});

const stage = (name, id, kwargs = []) => ({ _cls: name, _uuid: id, kwargs });

test("a selection is in the grid from its arrival until one of its stages is changed", () => {
  const sent = [stage("Select", "mine", [["ids", [1]]]), stage("ToPatches", "x", [["_state", 1]])];
  const shown = selectionIn(sent, { shown: null, coming: [{ id: "mine" }, { id: "later" }] });
  const isIn = (stages) => selectionIn(stages, { shown, coming: [] }) === shown;

  assert.equal(shown.signature, signatureOf(sent));
  assert.ok(isIn([sent[0], stage("ToPatches", "y", [["_state", 2]])]));
  assert.ok(isIn([...sent, stage("Limit", "z")]));
  assert.ok(!isIn([stage("Select", "mine", [["ids", [2]]]), sent[1]]));
  assert.ok(!isIn([sent[0]]));
  assert.ok(!isIn([]));
});

test("a view that narrows nothing is no limit", () => {
  assert.equal(viewText({ stages: [], filters: {}, extended: { Select: undefined } }), null);
  assert.notEqual(viewText({ stages: [], filters: { site: { values: ["a"] } }, extended: {} }), null);
});

test("a value that is too large to store is kept in memory, and leaves no older one behind", () => {
  const stored = new Map();
  globalThis.window.sessionStorage = {
    getItem: (key) => stored.get(key) ?? null,
    removeItem: (key) => stored.delete(key),
    setItem: (key, text) => (text.length > 9 ? assert.fail("quota") : stored.set(key, text)),
  };
  write("view", "small");
  assert.equal(stored.get("view"), '"small"');

  write("view", "far too large");
  assert.deepEqual([read("view"), stored.size], ["far too large", 0]);
});

test("a download names its audit, subset, concept, sides and adjustment, and what is stale", () => {
  const audit = { key: "yolo", threshold: "at confidence 0.25 or more", subset: "Limited to a view." };
  const audits = [
    { key: "yolo", stale: true },
    { key: "unused", stale: true },
  ];
  const question = { concept: 0, group: { skin_tone: [9, 10] }, reference: { skin_tone: 1 }, adjust: ["box_size"] };
  const facts = factsOf({ audit, audits }, question, { metric: "mAR" });

  assert.deepEqual(factLines(facts), [
    "Audit: yolo",
    "Threshold: at confidence 0.25 or more",
    "Stale: yolo",
    "Subset: Limited to a view.",
    "Concept: 0",
    "Group: skin tone: 9 or 10",
    "Reference: skin tone: 1",
    "Among people alike in: box size",
    "Metric: mAR",
  ]);
  assert.deepEqual(withFacts([{ group: 9 }], { group: "a" }), [{ group: 9, about_group: "a" }]);
});

test("a download of models side by side names the stale ones among them", () => {
  const audits = [
    { key: "yolo", stale: false },
    { key: "detr", stale: true },
    { key: "unused", stale: true },
  ];

  assert.equal(factsOf({ audit: { key: "yolo" }, audits }, { beside: ["detr"] }).stale, "detr");
});
