import "./app.mjs";

import assert from "node:assert/strict";
import test from "node:test";

import { toGroup } from "../../../panels/web/ask.js";
import { paint } from "../../../panels/web/grid.js";
import { toneOf } from "../../../panels/web/groups.js";
import { provenanceText } from "../../../panels/web/header.js";
import { checkHint, fieldText, newCheck } from "../../../panels/web/policy.js";
import { describeGrid } from "../../../panels/web/showing.js";
import { cellText, rankingMetric } from "../../../panels/web/suites.js";

test("conditions without a value are no part of a group", () => {
  const conditions = [
    ["hair", ["curly"]],
    ["skin_tone", [9, 10]],
    ["lighting", []],
  ];
  assert.deepEqual(toGroup(conditions), { hair: "curly", skin_tone: [9, 10] });
  assert.equal(toGroup([["hair", []]]), null);
});

test("a lower recall is worse, and a lower error better", () => {
  assert.equal(toneOf(-0.1, true, { higher_is_better: true }), "worse");
  assert.equal(toneOf(0.1, true, { higher_is_better: true }), "better");
  assert.equal(toneOf(-0.1, true, { higher_is_better: false }), "better");
  assert.equal(toneOf(0.1, true, { higher_is_better: false }), "worse");
});

test("a gap has no colour without evidence, or where zero is best", () => {
  assert.equal(toneOf(-0.1, false, { higher_is_better: true }), undefined);
  assert.equal(toneOf(-0.1, true, { higher_is_better: false, best_at_zero: true }), undefined);
});

test("a cell is orange when worse and blue when better, with white ink once it is dark", () => {
  assert.deepEqual(paint(0), ["rgb(198,219,239)", "#1a1a1a"]);
  assert.deepEqual(paint(6), ["rgb(8,69,148)", "#ffffff"]);
  assert.deepEqual(paint(-60), ["rgb(166,54,3)", "#ffffff"]);
});

test("a new check has its required attribute filled in, and no limit", () => {
  const options = [
    { name: "attribute", kind: "names", required: true, offers: "attribute" },
    { name: "limit", kind: "number", required: true, offers: "" },
    { name: "metric", kind: "name", required: false, offers: "metric" },
  ];
  const check = newCheck({ check: "max_gap", options }, { attributes: [{ name: "hair" }] }, []);
  assert.deepEqual(check, { check: "max_gap", attribute: ["hair"] });
});

test("a text field shows zero, and nothing for no value", () => {
  assert.deepEqual([0, null, [0.5, 0.5]].map(fieldText), ["0", "", "[0.5,0.5]"]);
});

test("a check says what it sums up only if its declaration lists other checks", () => {
  const kind = { sums_up: { option: "parts", checks: "A and B" } };
  assert.equal(checkHint(kind, {}), "It sums up the A and B checks of this policy.");
  assert.equal(checkHint(kind, { parts: [{}] }), "It sums up the 1 test that the file gave it.");
  assert.equal(checkHint({ sums_up: null }, {}), undefined);
});

test("the bar says who is in the grid", () => {
  const said = { n: 3, unit: "people", which: "missed", label: "hair: curly" };
  const selection = { said, audit: { key: "yolo", version: "1" } };
  const audits = [{ key: "renamed", version: "1" }];
  assert.equal(describeGrid(selection, audits), "In the grid: 3 people missed · hair: curly · audit renamed");
  assert.match(describeGrid({ ...selection, candidate: { key: "detr" } }, audits), /from renamed to detr$/);
  assert.match(describeGrid(selection, audits, true), /^In the grid, before your own filters: 3/);
  assert.match(describeGrid(null), /^Click/);
});

test("the header gives the threshold, and says so if nobody is left out", () => {
  const audit = {
    parameters: { pred_field: "yolo" },
    threshold: "with no confidence threshold",
    size: "900 rows of 30 people",
    left_out_text: "",
    created: "2020-01-01T12:00:00Z",
  };
  assert.match(provenanceText(audit), /^yolo · with no confidence threshold · 900 rows of 30 people · nobody left out/);
  assert.doesNotMatch(provenanceText({ ...audit, left_out_text: "Left out: 3 (no mask)." }), /nobody/);
});

test("a suite's cell counts those left out, and has no count where the metric does not apply", () => {
  const cell = { value: 0.5, text: "50.0", n: 1200, left_out: 3 };
  assert.equal(cellText(cell, {}), "50.0, n=1,200, 3 left out");
  assert.equal(cellText(cell, { per_image: true }), "50.0, n=1,200");
  assert.equal(cellText({ value: null, text: "undefined", n: 0, left_out: 0 }, {}), "undefined");
});

test("a suite is not ranked by an error that a group of people cannot have", () => {
  const mar = { name: "mar", blind_to: [] };
  const fppi = { name: "fppi", blind_to: ["hair"] };
  const fmr = { name: "fmr", blind_to: [] };
  assert.equal(rankingMetric({ metrics: [mar, fppi], other_error: "fppi" }, fppi), mar);
  assert.equal(rankingMetric({ metrics: [mar, fmr], other_error: "fmr" }, fmr), fmr);
});
