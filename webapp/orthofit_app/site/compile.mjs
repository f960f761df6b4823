// node compile.mjs PYODIDE FOLDER OPTIMISATION
// Writes a .pyc beside each .py file. Bytecode belongs to one Python version, so Pyodide has to do it.
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [runtime, folder, optimisation] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(runtime, "pyodide.mjs")));
const pyodide = await loadPyodide({
  // Otherwise Pyodide reads its folder from a stack trace, and misreads a path with parentheses.
  indexURL: runtime,
  // Tracebacks keep their line numbers; the columns within each line would only add to the download.
  env: { PYTHONNODEBUGRANGES: "1" },
});
pyodide.mountNodeFS("/sources", folder);
process.exitCode = pyodide.runPython(`
import compileall, contextlib, py_compile, sys

with contextlib.redirect_stdout(sys.stderr):
    compiled = compileall.compile_dir(
        "/sources", stripdir="/sources", legacy=True, quiet=1, optimize=${Number(optimisation)},
        invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH,
    )
0 if compiled else 1
`);
