import "./app.mjs";

import assert from "node:assert/strict";
import test from "node:test";

import { firstAttribute, pressable, splittable, swatchOf } from "../../../panels/web/ui.js";

test("a tab opens on skin tone, else on what describes people, else on box size", () => {
  const crowding = { name: "people_per_image", derived: true };
  const size = { name: "box_size", derived: true };
  const hair = { name: "hair" };
  assert.equal(firstAttribute({ attributes: [crowding, size, hair, { name: "skin_tone" }] }), "skin_tone");
  assert.equal(firstAttribute({ attributes: [crowding, size, hair] }), "hair");
  assert.equal(firstAttribute({ attributes: [crowding, size] }), "box_size");
  assert.equal(firstAttribute({ attributes: [] }), undefined);
});

test("only a value with a swatch gets one, whatever it is called", () => {
  const audit = { attributes: [{ name: "skin_tone", swatches: { 1: ["#f6ede4"] } }, { name: "hair" }] };
  assert.deepEqual(swatchOf(audit, "skin_tone", 1), ["#f6ede4"]);
  assert.equal(swatchOf(audit, "skin_tone", "constructor"), undefined);
  assert.equal(swatchOf(audit, "hair", "curly"), undefined);
});

test("Enter and Space press a button, and other keys pass through", () => {
  const presses = (key) => {
    let count = 0;
    pressable("Show", () => (count += 1)).onKeyDown({ key, preventDefault() {}, stopPropagation() {} });
    return count;
  };
  assert.deepEqual(["Enter", " ", "Tab"].map(presses), [1, 1, 0]);
});

test("a metric of images is offered no attribute or class of a person", () => {
  const audit = { attributes: [{ name: "hair" }, { name: "site" }], concepts: ["dancer", "guard"] };
  assert.deepEqual(splittable(audit, { blind_to: ["hair", "concept"] }), {
    attributes: [{ name: "site" }],
    concepts: [],
  });
  assert.deepEqual(splittable(audit, { blind_to: [] }), audit);
});
