"""What the papers report: Ditzler et al. 2015 (Fizzy) and Cai et al. 2015 (T2D)."""

from io import StringIO

import pandas as pd

# Fizzy's Tables 1 to 3, as Greengenes ids.
JMI_OTUS = (
    *(4329132, 185584, 177150, 197367, 199716, 188887, 312140, 4401110),
    *(198449, 4470837, 359314, 2859978, 197832, 205904, 520413),
)
NPFS_OTUS = (
    *(4424924, 649518, 3239358, 176062, 967433, 4478325, 183576, 174688),
    *(1137375, 305997, 288682, 995893, 4450198, 267502, 531722),
)
FOREST_OTUS = (
    *(180606, 4386507, 4335815, 912997, 175375, 194112, 189924, 1105984),
    *(197367, 174818, 4324040, 197204, 1944498, 196307, 1122673),
)
# Its Table 4, by each taxon's own name.
LEFSE_TAXA = (
    *("Actinobaculum", "Kocuria rhizophila", "Dyella", "Methanosarcinales"),
    *("Bradyrhizobium", "Mycobacterium celatum", "Alloscardovia", "Mycobacteriaceae"),
    *("Actinomyces europaeus", "Micromonosporaceae", "Paucibacter", "Bacillus coagulans"),
    *("Bacillus humi", "Methanosarcina mazei", "Methanomicrobia", "Methanosarcinaceae"),
    *("Capnocytophaga", "Acetobacter", "Nocardioides"),
)
# Its Table 5.
PFAMS = {
    "ibd": (
        *("ABC transporter (PF00005)", "Phage integrase (PF00589)"),
        *("Glycosyl transferase 2 (PF00535)", "GNAT acetyltransferase (PF00583)"),
        "Helix-turn-helix (PF01381)",
    ),
    "obese": (
        *("ABC transporter (PF00005)", "MatE (PF01554)", "TonB-dependent receptor (PF00593)"),
        *("Histidine kinase-like ATPase (PF02518)", "Response regulator receiver (PF00072)"),
    ),
}
# Its Fig. 2: omnivores less vegetarians, in thousandths of relative abundance.
DIFFERENCES = {
    1733364: -6.20923,
    197367: 5.14587,
    340761: 4.18384,
    180285: -4.11038,
    180606: -3.96605,
    352347: -3.65923,
    3465233: 3.34877,
    173876: -2.49844,
    193477: -2.28077,
    4453609: 1.94571,
    191755: 1.32321,
    847228: 1.30030,
    2740950: -1.12856,
    190913: 0.89408,
    176306: -0.58509,
}

# The T2D paper's Tables 2 to 5: AUC in hundredths, by classifier, selector and size.
_AUC = {
    2: """
        classifier  selector        10  20  30  40  50  60  70  80  90 100
        svm         mrmr            75  73  74  76  77  72  72  73  73  71
        svm         stability       79  84  85  89  90  89  91  91  88  90
        svm         stability-enet  79  85  86  90  91  91  88  89  90  90
        logistic    mrmr            75  75  78  75  75  75  72  70  71  72
        logistic    stability       80  83  86  88  89  88  85  82  77  79
        logistic    stability-enet  79  85  86  90  91  89  86  79  79  82
        lda         mrmr            75  75  76  72  74  71  68  69  70  69
        lda         stability       80  84  87  90  89  90  91  92  92  92
        lda         stability-enet  80  86  87  90  91  91  90  91  92  91
        naive-bayes mrmr            72  71  74  72  75  76  75  76  76  77
        naive-bayes stability       76  85  87  88  88  89  89  90  88  89
        naive-bayes stability-enet  78  85  86  87  89  88  88  89  89  89
    """,
    3: """
        classifier  selector        10  15  18  23  26  28  34  41  43  48  50  61  63
        svm         isis            71  80  83  82  89  93  92  91  96  97  95  96  96
        logistic    isis            73  81  85  83  90  93  91  92  92  89  86  89  88
        lda         isis            68  79  84  80  88  92  92  92  95  96  95  96  95
        naive-bayes isis            69  71  77  79  78  83  82  87  82  85  85  90  88
    """,
    4: """
        classifier  selector        10  20  30  40  50  60  70  80  90 100
        svm         mrmr            86  89  87  82  83  80  81  83  84  83
        svm         stability       87  88  87  87  92  94  93  92  89  88
        svm         stability-enet  85  89  91  87  89  88  81  89  88  89
        logistic    mrmr            84  88  80  75  79  73  69  66  69  63
        logistic    stability       86  84  76  73  84  78  76  73  69  63
        logistic    stability-enet  87  89  81  74  79  76  75  71  77  73
        lda         mrmr            80  84  88  80  78  76  75  69  67  64
        lda         stability       85  85  83  79  77  74  74  74  71  67
        lda         stability-enet  86  88  90  79  76  79  75  76  77  69
        naive-bayes mrmr            79  76  78  80  78  77  76  77  77  76
        naive-bayes stability       85  87  89  87  84  83  85  81  77  75
        naive-bayes stability-enet  88  89  88  88  91  89  89  88  87  90
    """,
    5: """
        classifier  selector         4  11  15  22  24  26  27  28  29  32  34  35  36
        svm         isis            77  91  87  97  99  97  98  97  94  96  94  92  94
        logistic    isis            78  94  86  87  98  95  86  95  88  89  85  83  85
        lda         isis            75  85  87  97  99  97  97  97  94  96  94  91  95
        naive-bayes isis            74  81  86  90  92  83  89  83  94  92  93  88  90
    """,
}
# Its Tables 6 and 7: the share of runs that hold the true model, by p and rho.
NON_LINEAR = {100: {0.1: 0.21, 0.5: 0.16, 0.9: 0.06}, 1000: {0.1: 0.02, 0.5: 0.01, 0.9: 0}}
HIDDEN_MARKER = {100: {0.1: 1, 0.5: 1, 0.9: 0.97}, 1000: {0.1: 0.98, 0.5: 0.97, 0.9: 0.81}}
# From its text. The best AUC in each cohort of the other's signature, by ISIS and logistic
# regression; and how much of a signature from the Chinese women is in the whole cohort's.
CROSS_COHORT = {"Chinese": 0.62, "European": 0.61}
WOMEN_SHARE = {"mrmr": 0.22, "stability": 0.21, "isis": 0.125}
N_GENES = 17_473


def auc_table(number: int) -> pd.DataFrame:
    """A row for each classifier and selector, and a column for each size."""
    table = pd.read_csv(StringIO(_AUC[number]), sep=r"\s+", index_col=[0, 1])
    return table.rename(columns=int) / 100
