import js from "@eslint/js";

// tsc reports undefined names, and it knows the browser's own.
export default [js.configs.recommended, { rules: { "no-undef": "off" } }];
