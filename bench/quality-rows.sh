# shellcheck shell=bash disable=SC2154
# The rows of bench/quality.
#
#   using TASK TRAIN TEST [METHOD]          the data of the rows below it, inside DATA
#   [quick] row NAME 'SCORE >= FLOOR' ...   trains with the remaining words as options; --quick runs those marked
#
# A row may have more floors, after commas.
# A METHOD is a function that takes the options, trains into the folder $run and prints the scores as JSON.

# ---- Images ----

using classify fashion-mnist/{train,t10k}-images-idx3-ubyte.gz
quick row fashion-mnist/default 'accuracy >= 0.92'
row fashion-mnist/lenet5 'accuracy >= 0.90' -m lenet5

using classify cifar10/{train,test}
row cifar10/resnet20 'accuracy >= 0.70' -m resnet20 --set mirror=1 --epochs 10

using classify flowers/{train,test}
row flowers/pretrained 'accuracy >= 0.85' -m resnet18 --pretrained
row flowers/frozen 'accuracy >= 0.85' -m resnet18 --pretrained --freeze

# ---- Each image network from scratch, small enough to take minutes ----

using classify fashion-mnist/{train,t10k}-images-idx3-ubyte.gz
from_scratch() { # NETWORK SIZE WIDTH EPOCHS [OPTION...]
  row "from-scratch/$1" 'accuracy >= 0.84' -m "$1" --size "$2" --set "width=$3" --epochs "${@:4}"
}
from_scratch alexnet 64 0.125 2
from_scratch nin 28 0.125 2 --set pool_dropout=0
from_scratch vgg16 32 0.125 2
from_scratch vgg19 32 0.125 2
from_scratch googlenet 32 0.25 2
from_scratch resnet20 28 0.5 1
from_scratch resnet18 28 0.25 2
from_scratch resnet34 28 0.25 2
from_scratch resnet50 28 0.25 1
from_scratch resnet101 28 0.125 1
from_scratch resnet152 28 0.125 1
from_scratch xception 32 0.125 2
from_scratch mobilenet 32 0.5 2
from_scratch mobilenetv2 32 0.25 2
from_scratch densenet121 32 0.25 1

# ---- Tables ----

using regress ames-housing/{train,test}.csv
row ames-housing/linear 'rmse <= 28000' -m linear --target SalePrice

using regress california-housing/{train,test}.csv
row california-housing/linear 'rmse <= 69500' -m linear --target median_house_value
row california-housing/linear-sgd 'rmse <= 70195' -m linear --target median_house_value --set solver=sgd
quick row california-housing/mlp 'rmse <= 53000' -m mlp --target median_house_value

using classify apple-quality/{train,test}.csv
row apple-quality/logistic 'accuracy >= 0.72' -m logistic --target Quality
quick row apple-quality/mlp 'accuracy >= 0.92' -m mlp --target Quality

using classify adult/{train,test}.csv
row adult/logistic 'accuracy >= 0.85' -m logistic --target income
row adult/mlp 'accuracy >= 0.855' -m mlp --target income

# Fits the powers of x that NIST's model names, and scores the least accurate coefficient by its correct digits.
certified_digits() {
  local set=${train#*/} folder=$data/${train%/*} degree intercept
  read -r degree intercept < <(awk -F , -v set="$set" '$1 == set { print $3, $4 }' "$folder/certified_fit.csv")
  awk -F , -v degree="$degree" '{ printf "%s", $0
    for (k = 2; k <= degree; k++) printf NR == 1 ? ",x^%d" : ",%.17g", NR == 1 ? k : $2 ^ k
    print "" }' "$folder/$set.csv" >"$scratch/powers.csv"
  measure "$GLIA" train regress "$scratch/powers.csv" -o "$run" --json --quiet --set "intercept=$intercept" "$@" \
    >"$scratch/trained" && jq --argjson intercept "$intercept" --slurpfile certified \
      <(awk -F , -v set="$set" '$1 == set { printf "%.17g\n", $3 }' "$folder/certified_coefficients.csv") \
      '{network, digits: ([[.intercept, .coefficients[]][1 - $intercept:], $certified] | transpose
        | map([(.[0] - .[1]) / .[1] | fabs, 1e-15] | max | -log10) | min * 10 | floor / 10)}' "$scratch/trained"
}

for set in Filip:7 Longley:10 {NoInt{1,2},Norris,Pontius,Wampler{1..5}}:5; do
  using regress "nist-strd/${set%:*}" '' certified_digits
  row "nist-strd/${set%:*}" "digits >= ${set#*:}" -m linear --target y
done

using segment camvid/train camvid/test
row camvid/unet 'miou >= 0.42' --set void=11
row camvid/segnet 'miou >= 0.38' -m segnet --pretrained --set void=11 --epochs 10
row camvid/fcn 'miou >= 0.48' -m fcn --pretrained --set void=11 --epochs 6
row camvid/deeplab 'miou >= 0.48' -m deeplab --pretrained --set void=11

using segment membranes/train membranes/test
quick row membranes/unet 'miou >= 0.78'

# ---- Matching. Every test identity is new, except among the flowers. ----

using match omniglot/{train,test}
row omniglot/siamese 'recall_at_1 >= 0.70, pair_auc >= 0.96'
row omniglot/features 'recall_at_1 >= 0.60' -m features --set width=0.5 --epochs 8
row omniglot/hash 'recall_at_1 >= 0.60' -m hash --set width=0.5 --epochs 8
row omniglot/two-channel 'pair_auc >= 0.93' -m two-channel --set width=0.5 --epochs 10
row omniglot/central-surround 'pair_auc >= 0.93' -m two-channel --set width=0.5 --epochs 10 --set central_surround=1
row omniglot/pyramid 'pair_auc >= 0.93' -m two-channel --set width=0.5 --epochs 10 --set pyramid=1

using match orl-faces/{train,test}
quick row orl-faces/siamese 'recall_at_1 >= 0.95, pair_auc >= 0.94'

using match flowers/{train,test}
row flowers/features 'recall_at_1 >= 0.65' -m features --pretrained

# Indexes the training images, and scores the share of test images for which codes lead to the exact nearest neighbour.
hash_agreement() {
  measure "$GLIA" train match "$(locate "$train")" -o "$run" --json --quiet "$@" >"$scratch/trained" &&
    "$GLIA" index "$run" "$(locate "$train")" -o "$run/gallery.db" --quiet >/dev/null &&
    "$GLIA" search "$run/gallery.db" "$(locate "$test")" -k 1 --json --quiet >"$scratch/by-code" &&
    "$GLIA" search "$run/gallery.db" "$(locate "$test")" -k 1 --json --quiet --exact |
    jq -s --slurpfile coded "$scratch/by-code" --slurpfile trained "$scratch/trained" '($trained[0] | {network, epochs})
      + {same_nearest: (([., $coded] | transpose | map(select(.[0].matches[0].path == .[1].matches[0].path)) | length) / length)}'
}

using match fashion-mnist/{train,t10k}-images-idx3-ubyte.gz hash_agreement
row fashion-mnist/hash-search 'same_nearest >= 0.90' -m hash --set width=0.5 --epochs 2

# ---- Detection ----

using detect bccd/{train,test}
quick row bccd/ssd 'map50 >= 0.89, map >= 0.58'
row bccd/faster-rcnn 'map50 >= 0.88' -m faster-rcnn --epochs 8

using detect cones-cubes cones-cubes/test
row cones-cubes/ssd 'map50 >= 0.85' --epochs 6
row cones-cubes/faster-rcnn 'map50 >= 0.85' -m faster-rcnn --epochs 3
row cones-cubes/rcnn 'map50 >= 0.55' -m rcnn --epochs 3 --set crop=48 --set proposals=100
row cones-cubes/sppnet 'map50 >= 0.55' -m sppnet --epochs 2
row cones-cubes/fast-rcnn 'map50 >= 0.55' -m fast-rcnn --epochs 3
row cones-cubes/yolo 'map50 >= 0.65' -m yolo --epochs 30

using detect receipts/{train,test}
row receipts/ctpn 'map50 >= 0.70' --epochs 8

using detect nuclei/{train,test}
row nuclei/ssd 'map50 >= 0.70' --epochs 6
row nuclei/mask-rcnn 'mask_map50 >= 0.65' -m mask-rcnn --epochs 4

# ---- Text ----

using classify mr-polarity/{train,test}.csv
row mr-polarity/default 'accuracy >= 0.755'
for network in text-rnn text-stacked-rnn text-birnn; do
  row "mr-polarity/$network" 'accuracy >= 0.72' -m "$network"
done

using classify trec/{train,test}.csv
quick row trec/default 'accuracy >= 0.89'

using classify waimai-10k/{train,test}.csv
row waimai-10k/default 'accuracy >= 0.885'

using classify goemotions/{train,test}.txt
row goemotions/default 'micro_f1 >= 0.55'

using tag conll2000/{train,test}.txt
row conll2000/default 'f1 >= 0.93'
row conll2000/cnn-crf 'f1 >= 0.92' -m cnn-crf

using tag resume-ner/{train,test}.txt
row resume-ner/default 'f1 >= 0.93'

using tag ud-chinese-gsd/{train,test}.conllu
row ud-chinese-gsd/words 'f1 >= 0.925' --target words
row ud-chinese-gsd/upos 'accuracy >= 0.91' --target upos

using tag wikigold/{train,test}.txt
quick row wikigold/default 'f1 >= 0.50'

# Scores WordSim-353 and the analogies. Rows with the same options share one run.
word_tests() {
  local kept="$scratch/vectors $*"
  if [[ ! -e $kept ]]; then
    train_and_score "$@" >"$scratch/similarities" || return
    "$GLIA" eval "$run" "$data/word-eval/questions-words.txt" --json --quiet |
      jq -s ".[0] * .[1] + {cpu_seconds: $cpu_seconds}" - "$scratch/similarities" >"$kept" || return
  fi
  cpu_seconds=$(jq .cpu_seconds "$kept") && cat "$kept"
}

using embed english-corpus/corpus.txt word-eval/wordsim353.tsv word_tests
row english-corpus/skipgram 'spearman >= 0.36'
row english-corpus/analogies 'analogy_accuracy >= 0.11'
quick row english-corpus/cbow 'spearman >= 0.25' -m cbow
row english-corpus/glove 'spearman >= 0.25' -m glove

# ---- Sequence to sequence ----

# Adds what the beam gains over a greedy search.
with_greedy() {
  train_and_score "$@" >"$scratch/beam" || return
  "$GLIA" eval "$run" "$data/$test" --set beam=1 --json --quiet |
    jq -s '.[1] + {beam_gain: (.[1].bleu - .[0].bleu)}' - "$scratch/beam"
}

using translate multi30k-de-en/{train,test}.tsv with_greedy
row multi30k-de-en/attention 'bleu >= 36, beam_gain >= 0'
row multi30k-de-en/seq2seq 'bleu >= 18' -m seq2seq

using translate tatoeba-zh-en/{train,test}.tsv
row tatoeba-zh-en/attention 'bleu >= 20'

using translate cmudict/{train,test}.tsv
row cmudict/attention 'accuracy >= 0.62'
row cmudict/multi-label 'accuracy >= 0.25' -m multi-label

using translate babi/qa1/{train,test}.tsv
quick row babi/attention 'accuracy >= 0.92'
row babi/multi-label 'accuracy >= 0.50' -m multi-label

using translate scitldr/{train,test}.tsv
row scitldr/attention 'rouge_l >= 0.16'

# ---- Reading and listening ----

using ocr captchas/{train,test}
quick row captchas/crnn 'accuracy >= 0.98'
row captchas/lstm-ctc 'accuracy >= 0.80' -m lstm-ctc
row captchas/cnn-multitask 'accuracy >= 0.80' -m cnn-multitask

using ocr receipts/{train,test}
row receipts/crnn 'cer <= 0.028' -m crnn

# Tesseract's word_f1 on the test pages, under one way of finding their lines.
tesseract_f1() {
  local page
  for page in "$data/$test"/*.jpg; do
    OMP_THREAD_LIMIT=1 tesseract "$page" - --psm "$1" 2>/dev/null |
      jq -Rs --rawfile truth <(cut -d , -f 9- "${page%.jpg}.txt") '
        def words: [ascii_downcase | scan("\\S+")];
        words as $said | ($truth | words) as $true | {both: ($said + $true | length),
          shared: ([$said | group_by(.)[] | .[0] as $word | [length, ($true | map(select(. == $word)) | length)] | min] | add // 0)}'
  done | jq -s '2 * (map(.shared) | add) / (map(.both) | add)'
}
# It reads each page as one column and as one block, and the better of the two scores counts.
against_tesseract() {
  "$root/scripts/setup" tesseract-ocr tesseract-ocr-eng
  train_and_score "$@" >"$scratch/pages" || return
  jq "([$(tesseract_f1 4), $(tesseract_f1 6)] | max) as \$peer | . + {lead_over_tesseract: (.word_f1 - \$peer)}" "$scratch/pages"
}
using ocr receipts/{train,test} against_tesseract
row receipts/ctpn-crnn 'word_f1 >= 0.65, lead_over_tesseract >= 0'

using transcribe an4/{train,test}.tsv
quick row an4/lstm-ctc 'wer <= 0.14'

# Decodes with the words of the training transcripts. If GLIA_RUNS keeps a run of the row above, that one serves.
with_training_words() {
  local kept=("${GLIA_RUNS-$scratch}"/an4-lstm-ctc-*/report.html) model=$run
  if [[ -e ${kept[-1]} ]]; then model=${kept[-1]%/*}; else train_and_score "$@" >/dev/null || return; fi
  "$GLIA" eval "$model" "$data/$test" --set words=training --json --quiet
}
using transcribe an4/{train,test}.tsv with_training_words
row an4/word-list 'wer <= 0.075'

using classify fsdd/{train,test}
quick row fsdd/convnet 'accuracy >= 0.98'

using generate fsdd/{train,test}
quick row fsdd/wavenet 'nll <= 2.95'

# ---- Generating and transforming images ----

using generate fashion-mnist/{train,t10k}-images-idx3-ubyte.gz
row fashion-mnist/vae 'nll <= 240' -m vae

# Has a lenet5 that learned from the real images name 1,000 samples, whose files' names end in the class asked for.
# Their novelty is measured against the training images.
judged_samples() {
  local judge=${GLIA_RUNS:-$scratch}/fashion-mnist-judge
  [[ -e $judge/report.html ]] || "$GLIA" train classify "$(locate "$train")" -m lenet5 -o "$judge" --quiet >/dev/null || return
  train_and_score "$@" >"$scratch/own" && "$GLIA" sample "$run" -n 1000 -o "$run/samples/" --quiet >/dev/null &&
    "$GLIA" predict "$judge" "$run/samples" --json --quiet | jq -s --slurpfile own "$scratch/own" '$own[0] + {
      rarest_class: (group_by(.label) | if length < 10 then 0 else map(length) | min / 1000 end),
      agreement: (map(select(.label as $name | .input | endswith("-\($name).png"))) | length / 1000)}'
}

using generate fashion-mnist/{train,train}-images-idx3-ubyte.gz judged_samples
for seed in 1 2 3; do
  row "fashion-mnist/gan-$seed" 'rarest_class >= 0.04, novelty >= 0.08' -m gan --seed "$seed"
  row "fashion-mnist/cgan-$seed" 'agreement >= 0.80, novelty >= 0.08' -m cgan --seed "$seed"
done

using transform fashion-mnist/{train,t10k}-images-idx3-ubyte.gz
quick row fashion-mnist/autoencoder 'psnr >= 23' --set noise=0.2

# The baseline is the same generator's distance after learning from the L1 term alone.
against_l1() {
  local kind alone=(--set adversarial=0)
  for kind in 0 1; do
    measure "$GLIA" train transform "$data/$train" -o "$run/$kind" "${alone[@]}" --json --quiet "$@" >"$scratch/trained" &&
      "$GLIA" eval "$run/$kind" "$data/$test" --features resnet18 --json --quiet >"$scratch/$kind" || return
    alone=()
  done
  jq -s '(.[0] | {network, epochs}) + .[2] + {baseline: {frechet_distance: .[1].frechet_distance},
    frechet_over_l1: (.[2].frechet_distance / .[1].frechet_distance)}' "$scratch"/{trained,0,1}
}

using transform facades/{train,test} against_l1
row facades/pix2pix 'frechet_over_l1 < 1' --set reverse=1 --set mirror=1 --epochs 30

# Converts the test photos both ways. The judge is a pretrained resnet18 whose head learned the two flowers, and the
# baseline is the share of unconverted photos that it takes for the other one.
judged_conversions() {
  local judge=${GLIA_RUNS:-$scratch}/flowers-judge flowers=(daisy sunflowers) way
  mkdir -p "$scratch"/{two,swapped}
  for way in 0 1; do
    ln -sfn "$(realpath "$data/$train/${flowers[way]}")" "$scratch/two/${flowers[way]}"
    ln -sfn "$(realpath "$data/$test/${flowers[way]}")" "$scratch/swapped/${flowers[!way]}"
  done
  [[ -e $judge/report.html ]] ||
    "$GLIA" train classify "$scratch/two" -m resnet18 --pretrained --freeze -o "$judge" --quiet >/dev/null || return
  measure "$GLIA" train transform "$data/$train" -o "$run" --json --quiet "$@" >"$scratch/trained" || return
  for way in 0 1; do
    "$GLIA" predict "$run" "$data/$test/${flowers[way]}" --set "reverse=$way" -o "$run/converted/${flowers[!way]}/" --quiet >/dev/null &&
      "$GLIA" eval "$run" "$data/$test" --set "reverse=$way" --json --quiet >"$scratch/$way" || return
  done
  "$GLIA" eval "$judge" "$scratch/swapped" --json --quiet >"$scratch/unconverted" &&
    "$GLIA" eval "$judge" "$run/converted" --json --quiet |
    jq -s '(.[0] | {network, epochs}) + {psnr: ((.[1].psnr + .[2].psnr) / 2), taken_for_other: .[4].accuracy,
      baseline: {taken_for_other: .[3].accuracy}}' "$scratch"/{trained,0,1,unconverted} -
}

using transform flowers/{train,test} judged_conversions
row flowers/cyclegan 'taken_for_other >= 0.70, psnr >= 18' --set folders=daisy,sunflowers --set mirror=1
