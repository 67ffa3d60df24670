"""Copy the example data into a folder, as files that `qiime tools import` takes."""

from q2_featsel.datasets.example import copy_mouse_diet
from q2_featsel.datasets.files import run_command

if __name__ == "__main__":
    run_command(copy_mouse_diet, "q2_featsel.datasets", __doc__)
