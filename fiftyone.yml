name: "@community/fairness"
type: plugin
version: 0.3.0
description: Find out for whom a vision model works worse, how sure that is, and who it missed.
license: Apache-2.0
fiftyone:
  version: ">=1.22"
js_bundle: panels/web/panel.js
operators:
  - load_facet
  - load_coco
  - load_table
  - load_pairs
  - import_dataset
  - add_attributes
  - import_predictions
  - apply_detector
  - apply_classifier
  - apply_clip
  - apply_segmenter
  - evaluate
  - evaluate_pairs
  - measure_conditions
  - discover
  - keep_slice
  - apply_slice
  - compare
  - check
  - write_report
  - choose_threshold
  - export
  - similar
  - plan_labels
  - show_plan
  - export_plan
  - audit_plan
  - extend_plan
  - delete_plan
  - save_suite
  - run_suite
  - delete_suite
  - rerun_audit
  - rename_audit
  - delete_audit
panels:
  - disparity_panel
