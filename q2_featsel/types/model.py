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


# These two are no transformers, whose classes would have to be imported with the plugin.
def read_model(file: SignatureModelFormat) -> "signature.SignatureModel":
    from q2_featsel.model import signature

    return signature.SignatureModel.from_json(read_json(file))


def write_model(fitted: "signature.SignatureModel") -> SignatureModelFormat:
    file = SignatureModelFormat()
    file.path.write_text(fitted.to_json(), encoding="utf-8")
    return file
