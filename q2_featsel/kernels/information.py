"""Greedy search by information criteria, over one kernel of joint counts.

Every criterion is made of four entropies of a candidate X: alone, given the outcome Y, given a
picked feature s, and given both. So all that is ever counted is X against Y within a *context*:
the covariates' strata at first, and then those strata split by each pick.

Several outcomes can be counted in one pass. A *lane* is one class of one outcome.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from q2_featsel.kernels.jit import WITHOUT_REFERENCE_COUNTS, helper, kernel

MRMR, QUOTIENT, BETA_GAMMA, ICAP, JMI, DISR, JMIM, NJMIM, CMIM, CONDMI = range(10)
# Scores closer than this, in bits, are tied; below it they are zero.
TOLERANCE = 1e-12
VECTOR = 8
# Two classes of twenty outcomes. The compiler unrolls loops of a constant size.
USUAL_WIDTH = 40
# Bit sets pay only while a context has few strata.
MOST_MASKS = 16
# So many words of a bit set take as long to count as one entry.
WORDS_PER_ENTRY = 3
# Counting in the fields of one word pays from so many entries between two unpackings.
SHORTEST_RUN = 16

_inlined = helper(forceinline=True)
# Unsigned indices spare the check for negative ones.
_u: Any = np.uint64
_signed: Any = np.int64


class Samples(NamedTuple):
    weights: np.ndarray
    # Samples by outcomes.
    classes: np.ndarray
    # With several outcomes: each sample's weight in each lane, `width` lanes to a sample.
    lanes: np.ndarray
    n_classes: int
    width: int
    # n log2 n in fixed point, so that sums are exact in any order, and one unit of it in bits.
    n_log_n: np.ndarray
    unit: float


class Contexts(NamedTuple):
    """One row for each context."""

    n_strata: np.ndarray
    # Where each sample is counted: its stratum's first lane, plus its class with one outcome.
    places: np.ndarray
    margins: np.ndarray
    # A bit set of samples for each stratum.
    masks: np.ndarray
    # With few places, one word has a field for each. Here is each sample's weight in its field,
    # the size of a field, and how many entries surely fit in it.
    in_field: np.ndarray
    field_bits: np.ndarray
    run_length: np.ndarray
    # H(Y | context) and H(Y, context), for each outcome.
    outcome_entropy: np.ndarray
    joint_entropy: np.ndarray


class Candidates(NamedTuple):
    """One row for each feature, and one column for each outcome."""

    entropy: np.ndarray
    relevance: np.ndarray
    # The criterion's sum or minimum over the first `n_seen` contexts.
    partial: np.ndarray
    n_seen: np.ndarray
    taken: np.ndarray
    # With one outcome: the most that the feature can score at any later step.
    ceiling: np.ndarray


class Scratch(NamedTuple):
    counts: np.ndarray
    touched: np.ndarray
    marks: np.ndarray
    # For each outcome, H(X | context, Y) in fixed point.
    given_outcome: np.ndarray


@_inlined
def _term(
    criterion: int, beta: float, gamma: float, gain: float, redundancy: float, synergy: float,
    pick_relevance: float, triple_entropy: float,
) -> float:  # fmt: skip
    """One pick's part in a score, from I(X;Y|s), I(X;s), I(X;s|Y), I(s;Y) and H(X,s,Y)."""
    if criterion in (MRMR, QUOTIENT):
        return redundancy
    if criterion == BETA_GAMMA:
        return gamma * synergy - beta * redundancy
    if criterion == ICAP:
        return -max(0.0, redundancy - synergy)
    if criterion == JMIM:
        return pick_relevance + gain
    if criterion in (DISR, NJMIM):
        return (pick_relevance + gain) / max(triple_entropy, TOLERANCE)
    return gain


@_inlined
def _combine(criterion: int, partial: float, term: float, is_first: bool) -> float:
    if is_first or criterion == CONDMI:
        return term
    if criterion in (JMIM, NJMIM, CMIM):
        return min(partial, term)
    return partial + term


@_inlined
def _score(
    criterion: int, gamma: float, relevance: float, entropy: float, partial: float,
    n_picks: int, n_unseen: int,
) -> float:  # fmt: skip
    """The score; while some picks are unseen, the most that it can come to.

    JMI's lacks the sum of I(s;Y), which is the same for every candidate.
    """
    if n_picks == 0:
        return relevance
    if criterion == MRMR:
        return relevance - partial / n_picks
    if criterion == QUOTIENT:
        return relevance / max(partial / n_picks, TOLERANCE)
    if criterion == BETA_GAMMA:
        return relevance + partial + n_unseen * gamma * (entropy - relevance)
    if criterion == ICAP:
        return relevance + partial
    if criterion == JMI:
        return partial + n_unseen * entropy
    if criterion == DISR:
        return partial + n_unseen
    if criterion == CONDMI:
        return entropy if n_unseen else partial
    if n_unseen == n_picks:
        return relevance if criterion == CMIM else np.inf
    return min(relevance, partial) if criterion == CMIM else partial


@_inlined
def _ceiling(criterion: int, gamma: float, relevance: float, score: float, n_picks: int) -> float:
    """The most that a score can be after more picks."""
    only_falls = criterion in (CMIM, JMIM, NJMIM, ICAP) or (criterion == BETA_GAMMA and gamma == 0)
    if only_falls and n_picks:
        return score
    return relevance if criterion == MRMR else np.inf


@_inlined
def _count_bits(word: Any) -> Any:
    """The compiler knows this idiom, and uses the processor's own instruction."""
    word -= (word >> _u(1)) & _u(0x5555555555555555)
    word = (word & _u(0x3333333333333333)) + ((word >> _u(2)) & _u(0x3333333333333333))
    word = (word + (word >> _u(4))) & _u(0x0F0F0F0F0F0F0F0F)
    return (word * _u(0x0101010101010101)) >> _u(56)


@intrinsic
def _add_vector(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """`target[at : at + VECTOR] += source[start : start + VECTOR]`, as one instruction.

    Written as a loop, this makes NPFS a third slower on a large table.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        vector = ir.VectorType(ir.IntType(32), VECTOR)
        pointers = []
        for position in (0, 2):
            array = context.make_array(signature.args[position])(context, builder, args[position])
            first = builder.gep(array.data, [args[position + 1]])
            pointers.append(builder.bitcast(first, vector.as_pointer()))
        total = builder.add(*(builder.load(pointer, align=4) for pointer in pointers))
        builder.store(total, pointers[0], align=4)

    return types.void(target, at, source, start), generate


@_inlined
def _add_lanes(counts: np.ndarray, at: int, lanes: np.ndarray, sample: int, width: int) -> None:
    for lane in range(0, width, VECTOR):
        _add_vector(counts, at + lane, lanes, sample * width + lane)  # type: ignore[call-arg]


@_inlined
def _count_entries(
    table: Any, feature: int, samples: Samples, places: np.ndarray, stride: int, counts: np.ndarray
) -> None:
    """Joint counts of every level but the base, which follows from the margins."""
    entries = range(_u(table.starts[feature]), _u(table.starts[feature + _u(1)]))
    if samples.classes.shape[1] == 1:
        for entry in entries:
            sample = table.samples[entry]
            counts[_u(table.levels[entry] * stride + places[sample])] += samples.weights[sample]
    else:
        for entry in entries:
            sample = table.samples[entry]
            at = table.levels[entry] * stride + places[sample]
            if samples.width == USUAL_WIDTH:
                _add_lanes(counts, at, samples.lanes, sample, USUAL_WIDTH)
            else:
                _add_lanes(counts, at, samples.lanes, sample, samples.width)


@_inlined
def _count_fields(
    table: Any, feature: int, in_field: np.ndarray, stride: int, bits: int, run_length: int,
    counts: np.ndarray,
) -> None:  # fmt: skip
    """The same counts for one outcome and two levels, in registers: a field for each place."""
    first, stop = table.starts[feature], table.starts[feature + _u(1)]
    while first < stop:
        lower = upper = _u(0)
        last = min(first + run_length, stop)
        for entry in range(_u(first), _u(last)):
            counted = in_field[table.samples[entry]]
            lower += counted
            upper += counted * _u(table.levels[entry])
        lower -= upper
        field, first = (_u(1) << _u(bits)) - _u(1), last
        for place in range(_u(stride)):
            counts[place] += np.int32(lower & field)
            counts[_u(stride) + place] += np.int32(upper & field)
            lower, upper = lower >> _u(bits), upper >> _u(bits)


@_inlined
def _count_words(
    table: Any, first: int, n_levels: int, masks: np.ndarray, n_strata: int, counts: np.ndarray
) -> None:
    """The same counts from bit sets, for one outcome and equal weights. Levels go in pairs."""
    n_classes = _u(len(table.class_words) - 1)
    stride = _u(n_strata) * n_classes
    for level in range(_u(0), _u(n_levels), _u(2)):
        lower, upper = table.planes[_u(first) + level], table.planes[_u(first + 1) + level]
        at = level * stride
        for stratum in range(_u(n_strata)):
            mask = masks[stratum]
            for class_ in range(n_classes):
                below = above = _u(0)
                for word in range(table.class_words[class_], table.class_words[class_ + _u(1)]):
                    below += _count_bits(lower[word] & mask[word])
                    above += _count_bits(upper[word] & mask[word])
                counts[at], counts[at + stride], at = below, above, at + _u(1)


@_inlined
def _settle(
    counts: np.ndarray, margins: np.ndarray, at: int, stride: int, n_levels: int, n_classes: int,
    n_outcomes: int, n_log_n: np.ndarray, given_outcome: np.ndarray,
) -> int:  # fmt: skip
    """One stratum's part in H(X | context), returned, and in each H(X | context, Y), added.

    Leaves the stratum's counts at zero.
    """
    rest = 0
    for class_ in range(n_classes):
        rest += margins[_u(at + class_ * n_outcomes)]
    alone = n_log_n[_u(rest)]
    for level in range(n_levels):
        count = 0
        for class_ in range(n_classes):
            count += counts[_u(level * stride + at + class_ * n_outcomes)]
        rest -= count
        alone -= n_log_n[_u(count)]
    alone -= n_log_n[_u(rest)]

    for outcome in range(n_outcomes):
        part = 0
        for class_ in range(n_classes):
            lane = at + class_ * n_outcomes + outcome
            rest = _signed(margins[_u(lane)])
            part += n_log_n[_u(rest)]
            for level in range(n_levels):
                count = counts[_u(level * stride + lane)]
                counts[_u(level * stride + lane)] = 0
                rest -= count
                part -= n_log_n[_u(count)]
            part -= n_log_n[_u(rest)]
        given_outcome[outcome] += part
    return alone


@_inlined
def _entropies(
    table: Any, feature: int, samples: Samples, contexts: Contexts, context: int, scratch: Scratch
) -> float:
    """Return H(X | context), and leave each H(X | context, Y) in the scratch."""
    n_strata, n_levels, width = contexts.n_strata[context], table.n_levels[feature], samples.width
    n_classes, n_outcomes = samples.n_classes, samples.classes.shape[1]
    places, counts, stride = contexts.places[context], scratch.counts, n_strata * width
    start, stop = table.starts[feature], table.starts[feature + _u(1)]
    plane = table.first_plane[feature]
    n_words = (n_levels + 1) * n_strata * (table.planes.shape[1] + 2 * n_classes)
    if plane >= 0 and n_strata <= MOST_MASKS and (stop - start) * WORDS_PER_ENTRY > n_words:
        _count_words(table, plane, n_levels, contexts.masks[context], n_strata, counts)
    elif n_levels <= 2 and min(stop - start, contexts.run_length[context]) >= SHORTEST_RUN:
        _count_fields(
            table, feature, contexts.in_field[context], stride, contexts.field_bits[context],
            contexts.run_length[context], counts,
        )  # fmt: skip
    else:
        _count_entries(table, feature, samples, places, stride, counts)

    # A stratum in which the feature is always at its base level adds nothing.
    n_touched, skips_strata = n_strata, stop - start < 2 * n_strata - 4
    if skips_strata:
        n_touched = 0
        for entry in range(_u(start), _u(stop)):
            stratum = _u(np.uint32(places[table.samples[entry]]) // np.uint32(width))
            scratch.touched[n_touched] = stratum
            n_touched += scratch.marks[stratum] == 0
            scratch.marks[stratum] = 1
        for index in range(n_touched):
            scratch.marks[_u(scratch.touched[index])] = 0

    given, margins, logs = scratch.given_outcome, contexts.margins[context], samples.n_log_n
    for outcome in range(n_outcomes):
        given[outcome] = 0
    alone = 0
    for index in range(n_touched):
        at = (scratch.touched[index] if skips_strata else index) * width
        # With constant sizes the compiler unrolls the loops of the usual cases.
        if n_levels <= 2 and n_classes == 2 and n_outcomes == 1:
            alone += _settle(counts, margins, at, stride, 2, 2, 1, logs, given)
        elif n_levels <= 2 and n_classes == 2 and n_outcomes == USUAL_WIDTH // 2:
            alone += _settle(counts, margins, at, stride, 2, 2, USUAL_WIDTH // 2, logs, given)
        elif n_levels <= 2 and n_outcomes == 1:
            alone += _settle(counts, margins, at, stride, 2, n_classes, 1, logs, given)
        else:
            alone += _settle(
                counts, margins, at, stride, n_levels, n_classes, n_outcomes, logs, given
            )
    return alone * samples.unit


@helper
def _split_strata(
    table: Any, feature: int, places: np.ndarray, width: int, out: np.ndarray
) -> None:
    """Each sample's stratum in a context, crossed with its level of the feature."""
    for sample in range(len(out)):
        out[sample] = places[sample] // width * (table.n_levels[feature] + 1)
    for entry in range(table.starts[feature], table.starts[feature + 1]):
        out[table.samples[entry]] += table.levels[entry] + 1


@helper
def _open_context(
    strata: np.ndarray, samples: Samples, spots: np.ndarray, contexts: Contexts, context: int,
    marks: np.ndarray,
) -> None:  # fmt: skip
    """Number the strata that occur, and count the outcomes in them."""
    width, n_outcomes = samples.width, samples.classes.shape[1]
    places, margins = contexts.places[context], contexts.margins[context]
    n_strata = 0
    for sample in range(len(strata)):
        if not marks[strata[sample]]:
            n_strata += 1
            marks[strata[sample]] = n_strata
        places[sample] = (marks[strata[sample]] - 1) * width
    contexts.n_strata[context] = n_strata
    in_field, heaviest = contexts.in_field[context], 1
    bits = contexts.field_bits[context] = 64 // (n_strata * width) if len(in_field) else 0
    for lane in range(n_strata * width):
        margins[lane] = 0
    masks = contexts.masks[context]
    for place in range(masks.shape[0]):
        for word in range(masks.shape[1]):
            masks[place, word] = 0

    for sample in range(len(strata)):
        marks[strata[sample]] = 0
        for outcome in range(n_outcomes):
            lane = places[sample] + samples.classes[sample, outcome] * n_outcomes + outcome
            margins[lane] += samples.weights[sample]
        if places[sample] < len(masks) * width:
            masks[places[sample] // width, spots[sample] >> 6] |= _u(1) << _u(spots[sample] & 63)
        if n_outcomes == 1:
            places[sample] += samples.classes[sample, 0]
        if bits:
            in_field[sample] = _u(samples.weights[sample]) << _u(bits * places[sample])
            heaviest = max(heaviest, samples.weights[sample])
    contexts.run_length[context] = ((1 << bits) - 1) // heaviest

    for outcome in range(n_outcomes):
        by_stratum = by_lane = 0
        for stratum in range(n_strata):
            size = 0
            for class_ in range(samples.n_classes):
                count = margins[stratum * width + class_ * n_outcomes + outcome]
                size += count
                by_lane += samples.n_log_n[count]
            by_stratum += samples.n_log_n[size]
        contexts.outcome_entropy[context, outcome] = (by_stratum - by_lane) * samples.unit
        contexts.joint_entropy[context, outcome] = (samples.n_log_n[-1] - by_lane) * samples.unit


@_inlined
def _tie_order(seed: int, pair: int) -> int:
    """A seeded hash of the pair or, with a negative seed, its position."""
    if seed < 0:
        return pair
    mixed = (_u(pair) + _u(seed)) * _u(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> _u(31))) * _u(0xBF58476D1CE4E5B9)
    return _signed((mixed ^ (mixed >> _u(29))) >> _u(1))


@_inlined
def _next_contender(ceiling: np.ndarray, feature: int, best: float) -> int:
    """The next feature that could still match the best score, or the number of features."""
    for other in range(feature, _u(len(ceiling))):
        if ceiling[other] >= best - TOLERANCE:
            return other
    return _u(len(ceiling))


@_inlined
def _absorb_next(
    table: Any, feature: int, samples: Samples, contexts: Contexts, candidates: Candidates,
    scratch: Scratch, criterion: int, beta: float, gamma: float, step: int,
) -> None:  # fmt: skip
    """Bring the feature's scores up to date with one more context."""
    seen = context = candidates.n_seen[feature]
    if criterion == CONDMI and seen:
        seen, context = step, 1
    candidates.n_seen[feature] = seen + 1
    given_pick = _entropies(table, feature, samples, contexts, context, scratch)
    n_outcomes = samples.classes.shape[1]
    if context == 0:
        candidates.entropy[feature] = given_pick
        for outcome in range(n_outcomes):
            given_both = scratch.given_outcome[outcome] * samples.unit
            candidates.relevance[feature, outcome] = given_pick - given_both
        return

    entropy = candidates.entropy[feature]
    # Outcomes compete on gains: I(s;Y) would favour whichever outcome picked s.
    pick_relevance = 0.0
    if n_outcomes == 1:
        pick_relevance = contexts.outcome_entropy[0, 0] - contexts.outcome_entropy[context, 0]
    strata_entropy = contexts.joint_entropy[0, 0] - contexts.outcome_entropy[0, 0]
    for outcome in range(n_outcomes):
        given_both = scratch.given_outcome[outcome] * samples.unit
        term = _term(
            criterion, beta, gamma,
            given_pick - given_both,
            entropy - given_pick,
            entropy - candidates.relevance[feature, outcome] - given_both,
            pick_relevance,
            contexts.joint_entropy[context, outcome] - strata_entropy + given_both,
        )  # fmt: skip
        partial = candidates.partial[feature, outcome]
        candidates.partial[feature, outcome] = _combine(criterion, partial, term, seen == 1)


@kernel(**WITHOUT_REFERENCE_COUNTS)
def search(
    table: Any, samples: Samples, contexts: Contexts, candidates: Candidates, scratch: Scratch,
    strata: np.ndarray, criterion: int, beta: float, gamma: float, tie_seed: int,
    step: int, budget: int, pairs: np.ndarray, scores: np.ndarray,
) -> tuple[int, bool]:  # fmt: skip
    """Make picks from `step` on, until about `budget` entries have been visited.

    A pick is `feature * n_outcomes + outcome`. A candidate is counted against a pick only while
    it can still beat the best so far. Returns the number of picks, and whether the search ran dry.
    """
    n_outcomes = samples.classes.shape[1]
    while step < len(pairs) and budget > 0:
        context = min(step, 1) if criterion == CONDMI else step
        if step:
            parent = contexts.places[min(step - 1, 1) if criterion == CONDMI else 0]
            _split_strata(table, pairs[step - 1] // n_outcomes, parent, samples.width, strata)
        _open_context(strata, samples, table.spots, contexts, context, scratch.marks)

        best, best_pair, best_key, feature = -np.inf, -1, 0, _u(0)
        while feature < _u(len(table.n_levels)):
            if candidates.ceiling[feature] < best - TOLERANCE:
                feature = _next_contender(candidates.ceiling, feature, best)
                continue
            while True:
                n_unseen = step + 1 - candidates.n_seen[feature]
                contends = n_unseen > step
                for outcome in range(0 if contends else n_outcomes):
                    relevance = candidates.relevance[feature, outcome]
                    score = _score(
                        criterion, gamma, relevance, candidates.entropy[feature],
                        candidates.partial[feature, outcome], step, n_unseen,
                    )  # fmt: skip
                    if n_outcomes == 1:
                        candidates.ceiling[feature] = _ceiling(
                            criterion, gamma, relevance, score, step
                        )
                    if score < best - TOLERANCE or candidates.taken[feature, outcome]:
                        continue
                    if n_unseen:
                        contends = True
                        break
                    key = _tie_order(tie_seed, table.columns[feature] * n_outcomes + outcome)
                    if score > best + TOLERANCE or key < best_key:
                        best, best_key = score, key
                        best_pair = _signed(feature) * n_outcomes + outcome
                if not contends:
                    break
                _absorb_next(
                    table, feature, samples, contexts, candidates, scratch,
                    criterion, beta, gamma, step,
                )  # fmt: skip
                budget -= table.starts[feature + _u(1)] - table.starts[feature] + 8 * samples.width
            feature += _u(1)
        budget -= len(table.n_levels) * n_outcomes

        if criterion == JMI and n_outcomes == 1:
            for earlier in range(1, step + 1):
                best += contexts.outcome_entropy[0, 0] - contexts.outcome_entropy[earlier, 0]
        can_be_negative = step > 0 and criterion in (MRMR, BETA_GAMMA, ICAP)
        if best_pair < 0 or (best <= TOLERANCE and not can_be_negative):
            return step, True
        candidates.taken[best_pair // n_outcomes, best_pair % n_outcomes] = True
        pairs[step], scores[step] = best_pair, best
        step += 1
    return step, False
