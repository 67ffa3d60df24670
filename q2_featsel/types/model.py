"""SignatureModel: one JSON file that a person can read, and that runs no code when it is loaded."""

from typing import TYPE_CHECKING

from qiime2.plugin import SemanticType, ValidationError, model

from q2_featsel.errors import InputError

if TYPE_CHECKING:
    from q2_featsel.model import signature

SignatureModel = SemanticType("SignatureModel")


class SignatureModelFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        try:
            read_model(self)
        except (InputError, UnicodeDecodeError) as error:
            raise ValidationError(str(error)) from error


SignatureModelDirectoryFormat = model.SingleFileDirectoryFormat(
    "SignatureModelDirectoryFormat", "model.json", SignatureModelFormat
)


def read_json(file: SignatureModelFormat) -> str:
    return file.path.read_text(encoding="utf-8-sig")


# Not registered as transformers: that would import scikit-learn whenever the plugin loads.
def read_model(file: SignatureModelFormat) -> "signature.SignatureModel":
    from q2_featsel.model.model_file import model_from_json

    return model_from_json(read_json(file))


def write_model(fitted: "signature.SignatureModel") -> SignatureModelFormat:
    from q2_featsel.model.model_file import model_to_json

    file = SignatureModelFormat()
    file.path.write_text(model_to_json(fitted), encoding="utf-8")
    return file
