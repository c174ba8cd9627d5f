# Takes a page of Markdown, and fills its marked parts from $results. See bench/report.

def stored($table): $results | map(select(.table == $table)) | group_by(.row) | map(last);
def stored($table; $row): stored($table)[] | select(.row == $row);

def fixed($decimals):
  (if . < 0 then "-" else "" end) + (fabs * pow(10; $decimals) | round | tostring
    | "0" * ([$decimals + 1 - length, 0] | max) + . | .[:length - $decimals] + "." + .[length - $decimals:] | rtrimstr("."));
def whole: round | tostring | until(test("[0-9]{4}") | not; sub("(?<a>[0-9])(?<b>[0-9]{3}(,|$))"; "\(.a),\(.b)"));
def figure: if . == null then "" elif fabs >= 100 then whole elif fabs >= 10 then fixed(1) elif fabs >= 1 then fixed(2)
            else fixed(3) end;
def times: fixed(2) + "×";
def percent: . * 100 | fixed(0) + "%";
def code: if . == "" then "none" else "`\(.)`" end;
def geometric_mean: map(log) | add / length | exp;

def table($headings; cells):
  if length == 0 then "No result is stored."
  else ([$headings, ($headings | map("---")), (.[] | [cells])] | map("| \(join(" | ")) |") | join("\n")) end;

def races($mode; $on_gpu): stored("race") | map(select(.mode == $mode and (.row | endswith("/cuda")) == $on_gpu)) | sort_by(.kernels, .peer_ms);
def peer_name: {onnxruntime: "ONNX Runtime", openvino: "OpenVINO"}[.peer] // "PyTorch";
def summary: map(.ratio) | "\(geometric_mean | times) (geometric mean of \(length) networks, from \(min | times) to \(max | times))";
def with_summary(table): if length == 0 then table else "\(table)\n\nOverall: \(summary)." end;
def tried: .peer as $best | .tried | to_entries | map(select(.key != $best) | "\(.key) \(.value | figure)") | join(", ");

def training: with_summary(table(
  ["Network", "Batch", "Kernels", "glia, ms", "Floor, ms", "PyTorch, ms", "Speed", "PyTorch's way", "Its other ways, ms", "glia, MB", "PyTorch, MB"];
  (.network | code), .batch, .kernels, (.ms, .floor_ms, .peer_ms | figure), (.ratio | times), .peer, tried,
  (.megabytes, .peer_megabytes | if . then whole else "" end)));

def inference: with_summary(table(
  ["Network", "Kernels", "glia, ms", "Floor, ms", "Peer, ms", "Speed", "Faster peer", "The other, ms"];
  (.network | code), .kernels, (.ms, .floor_ms, .peer_ms | figure), (.ratio | times), peer_name, tried));

# See "What to expect" in docs/many-machines.md.
def efficiency($hosts; $gigabits):
  (2 * ($hosts - 1) / $hosts * .parameters * 32 / ($gigabits * 1e6) + 2 * ($hosts | log2) * 0.05 * 8) as $exchange
  | .ms / (.ms + ([$exchange / 8, $exchange - .ms / 3] | max));

def headline: [
  (races("train"; false) | select(length > 0) | "| Training step, against PyTorch at its best | \(summary) |"),
  (races("infer"; false) | select(length > 0) | "| Inference, against the faster of ONNX Runtime and OpenVINO | \(summary) |"),
  (stored("quality"; "fashion-mnist/default")
    | "| Fashion-MNIST, with no options | accuracy \(.value | figure), in \(.cpu_seconds | whole) s of processor time |"),
  (stored("fine-tune"; "flowers")
    | "| Fine-tuning `resnet18` on flower photos | accuracy \(.accuracy | figure) in \(.seconds | whole) s; PyTorch \(.peer_accuracy | figure) in \(.peer_seconds | whole) s |"),
  (stored("footprint"; "picture") | "| `glia predict` on a small picture, from start to exit | \(.ms | whole) ms |"),
  (stored("footprint"; "static-program") | "| A static program that predicts | \(.bytes / 1e6 | fixed(1)) MB |")
] | ["| Measure | Result |", "| --- | --- |"] + . | join("\n");

def parts: {
  headline: headline,
  machine: ([($results | map(.machine | sub(", [0-9]+ cores$"; "")) | unique | map("- " + .)[]),
             (stored("race") | map("- \(peer_name) \(.peer_version)") | unique[])] | join("\n")),
  training: (races("train"; false) | training),
  inference: (races("infer"; false) | inference),
  gpu: (races("train"; true) | table(
    ["Network", "Batch", "GPU", "glia, ms", "Eager PyTorch, ms", "Speed", "`torch.compile`, ms", "With CUDA graphs, ms"];
    (.network | code), .batch, .kernels, (.ms | figure),
    (([.tried.eager, .tried.channels_last | values] | min) as $eager | ($eager | figure), ($eager / .ms | times)),
    (.tried.compile, .tried.compile_graphs | figure))),
  whole_run: (stored("whole-run") | table(
    ["Data", "Options", "Images", "First epoch, s", "Then, images/s", "Bare step, images/s", "Share"];
    .row, (.options | code), (.images | whole), (.first_epoch_seconds, .per_second, .step_per_second | figure),
    (.share | percent))),
  fine_tune: (stored("fine-tune") | table(
    ["Epochs", "Batch", "Size", "glia's accuracy", "PyTorch's", "glia, s", "PyTorch, s"];
    .epochs, .batch, .size, (.accuracy, .peer_accuracy, .seconds, .peer_seconds | figure))),
  detectors: (stored("detectors") | table(
    ["Network", "Work", "Batch", "glia, ms", "torchvision, ms", "Speed"];
    (.network | code), .mode, .batch, (.ms, .peer_ms | figure), (.ratio | times))),
  proposals: (stored("regions") | map(select(.proposals)) | table(
    ["Proposals", "glia's recall", "OpenCV's", "glia, ms", "OpenCV \(.[0].peer_version), ms", "Speed"];
    .proposals, (.recall, .peer_recall, .ms, .peer_ms | figure), (.peer_ms / .ms | times))),
  region_times: (stored("regions") | map(select(.network)) | sort_by(-.ms) | table(
    ["Network", "Each picture, ms"]; (.network | code), (.ms | figure))),
  text: (stored("text") | map(select(.network)) | table(
    ["Network", "Work", "Batch", "glia, ms", "PyTorch, ms", "Speed"];
    (.network | code), .mode, .batch, (.ms, .peer_ms | figure), (.peer_ms / .ms | times))),
  translate: (stored("translate") | table(
    ["Work", "Batch", "glia, tokens/s", "PyTorch, tokens/s", "Speed"];
    .row, .batch, (1000 * .tokens / (.ms, .peer_ms) | figure), (.peer_ms / .ms | times))),
  word_vectors: ([stored("text"; "skipgram")] | table(
    ["Epochs", "glia, s", "gensim, s", "Speed", "glia's WordSim", "gensim's", "glia's analogies", "gensim's"];
    .epochs, (.seconds, .peer_seconds | figure), (.peer_seconds / .seconds | times),
    (.spearman, .peer_spearman, .analogies, .peer_analogies | figure))),
  reading: (stored("reading") | map(select(.ms)) | table(
    ["Network", "Input", "glia, ms", "PyTorch, ms", "Speed"];
    (.row | code), .input, (.ms, .peer_ms | figure), (.peer_ms / .ms | times))),
  imaging: (stored("imaging") | table(
    ["Network", "Input", "glia, ms", "PyTorch, ms", "Speed"];
    (.network | code), .input, (.ms, .peer_ms | figure), (.peer_ms / .ms | times))),
  sound: (stored("reading") | map(select(.audio)) | table(
    ["Command", "Sound, s", "Rate, Hz", "Time, s", "Against real time", "Peak memory, MB"];
    (.row | code), .audio, (.rate | whole), (.seconds | figure), (.audio / .seconds | figure) + "×", .megabytes)),
  search: (stored("search") | (map(select(.agreement)) | first) as $facts | table(
    ["Queries at once", "Faiss \($facts.peer_version), ms", "Exact, ms", "Speed", "By code, ms", "Against exact"];
    (if .peer_ms then .queries | whole else "`glia search`" end), (.peer_ms, .exact_ms | figure),
    (if .peer_ms then .peer_ms / .exact_ms | times else "" end), (.hash_ms | figure), (.exact_ms / .hash_ms | times))
    + if $facts then "\n\nCodes led to the exact nearest vector for \($facts.agreement * 100 | fixed(1))% of the queries." else "" end),
  csv: (stored("csv") | table(
    ["Rows from", "File, MB", "glia, s", "pandas, s", "glia, MB", "pandas, MB"];
    .row, (.file_megabytes, .seconds, .peer_seconds, .megabytes, .peer_megabytes | figure))),
  large_image: (stored("large-image") | table(
    ["Network", "Peak memory, MB", "Processor time, s"]; (.row | code), (.megabytes, .cpu_seconds | whole))),
  onnx: (stored("onnx") | table(
    ["Network", "Difference, millionths", "glia, ms", "ONNX Runtime, ms", "Speed", "In reference kernels", "Native, ms"];
    (.row | code), (.difference * 1e6, .ms, .peer_ms | figure), (.peer_ms / .ms | times), (.reference_share | percent),
    (.native_ms | figure))),
  ranks: (stored("ranks") | table(
    ["Network", "Batch", "One rank, ms", "Two ranks, ms", "Gain", "PyTorch, one", "PyTorch, two", "Speed with two"];
    (.row | code), .batch, (.one_ms, .two_ms | figure), (.one_ms / .two_ms | times), (.peer_one_ms, .peer_two_ms | figure),
    (.peer_two_ms / .two_ms | times))),
  efficiency: ([stored("race")[] | select(.mode == "train" and .parameters and (.network | test("^(resnet(20|18|50)|vgg19|mobilenetv2)$"))
                                          and (.row | endswith("/avx2") | not))] | table(
    ["Network", "Batch per host", "Step, ms", "Gradients, MB", ((8, 64) as $hosts | (1, 10, 100) | "\($hosts) hosts, \(.) Gbit/s")];
    (.network | code), .batch, (.ms, .parameters * 4e-6 | figure),
    ((8, 64) as $hosts | (1, 10, 100) as $speed | efficiency($hosts; $speed) | percent))),
  footprint: (stored("footprint") | table(
    ["Measure", "Result"]; .row, if .ms then "\(.ms | figure) ms" else "\(.bytes | whole) bytes" end)),
  quality: (stored("quality") | sort_by(.data, .row) | table(
    ["Row", "Options", "Score", "Result", "Floor", "Baseline", "Processor time, s"];
    .row, (.options | code), (.score | code), (.value | figure) + (if .met then "" else " (misses)" end),
    (.floor, .baseline, .cpu_seconds | figure)))
};

parts as $parts
| split("<!-- end -->")
| map(if [scan("<!-- results")] | length > 1 then error("a part lacks its <!-- end -->") else . end)
| map(sub("(?s)(?<mark><!-- results (?<name>\\w+) -->).*";
          "\(.mark)\n\($parts[.name] // error("no part is called \(.name)"))\n"))
| join("<!-- end -->")
