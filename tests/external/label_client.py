"""Call a server through MONAI Label's own client: URL FOLDER METHOD ARGUMENTS."""

import json
import sys

from monailabel.client.client import MONAILabelClient, MONAILabelClientException

url, folder, method, arguments = sys.argv[1:]
try:
    print(
        json.dumps(getattr(MONAILabelClient(url, folder, "anna"), method)(*json.loads(arguments)))
    )
except MONAILabelClientException as error:
    print(json.dumps({"refused": error.msg}))
